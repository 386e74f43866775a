! Name the parts of a program, so that pwrwrap reports the energy of each.
! Link with -lpwrwrap. Run without pwrwrap, these do nothing. Trailing blanks in names are ignored.
module pwrwrap
  implicit none

  interface
    subroutine pwrwrap_region_begin(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine pwrwrap_region_end(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine pwrwrap_pause()
    end subroutine

    subroutine pwrwrap_resume()
    end subroutine
  end interface
end module pwrwrap
