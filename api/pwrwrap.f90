! Named regions for the pwrwrap profiler, and an energy meter that works without it.
! Link with -lpwrwrap. Trailing blanks in names are ignored.
module pwrwrap
  use, intrinsic :: iso_c_binding, only: c_double, c_float, c_int, c_int64_t, c_ptr
  implicit none
  private :: c_double, c_float, c_int, c_int64_t, c_ptr
  private :: pwrwrap_work_float, pwrwrap_work_int, pwrwrap_work_int64

  type, bind(c) :: pwrwrap_meter
    type(c_ptr) :: handle
  end type

  ! Test them with iand. pwrwrap_meter_open(3) says what they mean.
  integer(c_int), parameter :: PWRWRAP_IN_TOTAL = 1, PWRWRAP_ESTIMATED = 2, &
    PWRWRAP_INTEGRATED = 4, PWRWRAP_TOO_SHORT = 8, PWRWRAP_TOO_LONG = 16, PWRWRAP_GAP = 32

  ! The lists of a reading.
  integer(c_int), parameter :: PWRWRAP_DOMAINS = 1, PWRWRAP_COUNTERS = 2, PWRWRAP_ENGINES = 3

  ! Regions. Run without pwrwrap, these do nothing.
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

  ! Work done, as a real or an integer.
  interface pwrwrap_work
    subroutine pwrwrap_work(unit, amount)
      import
      character(len=*), intent(in) :: unit
      real(c_double), intent(in) :: amount
    end subroutine

    subroutine pwrwrap_work_float(unit, amount)
      import
      character(len=*), intent(in) :: unit
      real(c_float), intent(in) :: amount
    end subroutine

    subroutine pwrwrap_work_int(unit, amount)
      import
      character(len=*), intent(in) :: unit
      integer(c_int), intent(in) :: amount
    end subroutine

    subroutine pwrwrap_work_int64(unit, amount)
      import
      character(len=*), intent(in) :: unit
      integer(c_int64_t), intent(in) :: amount
    end subroutine
  end interface

  ! The meter.
  interface
    ! Blank events are the default ones. status is 0, or else pwrwrap_meter_error tells why not.
    subroutine pwrwrap_meter_open(meter, events, status)
      import
      type(pwrwrap_meter), intent(out) :: meter
      character(len=*), intent(in) :: events
      integer(c_int), intent(out) :: status
    end subroutine

    subroutine pwrwrap_meter_error(text)
      character(len=*), intent(out) :: text
    end subroutine

    subroutine pwrwrap_meter_close(meter)
      import
      type(pwrwrap_meter), intent(inout) :: meter
    end subroutine

    subroutine pwrwrap_meter_start(meter)
      import
      type(pwrwrap_meter), intent(inout) :: meter
    end subroutine

    subroutine pwrwrap_meter_stop(meter)
      import
      type(pwrwrap_meter), intent(inout) :: meter
    end subroutine

    ! NaN and PWRWRAP_GAP before any start. The three below tell more of the last read.
    subroutine pwrwrap_meter_read(meter, seconds, joules, flags)
      import
      type(pwrwrap_meter), intent(inout) :: meter
      real(c_double), intent(out) :: seconds, joules
      integer(c_int), intent(out) :: flags
    end subroutine

    function pwrwrap_meter_count(meter, list) result(count)
      import
      type(pwrwrap_meter), intent(in) :: meter
      integer(c_int), intent(in) :: list
      integer(c_int) :: count
    end function

    ! index counts from 1. Outside the list, name is blank and value is NaN.
    subroutine pwrwrap_meter_value(meter, list, index, name, value, flags)
      import
      type(pwrwrap_meter), intent(in) :: meter
      integer(c_int), intent(in) :: list, index
      character(len=*), intent(out) :: name
      real(c_double), intent(out) :: value
      integer(c_int), intent(out) :: flags
    end subroutine

    subroutine pwrwrap_meter_notes(meter, text)
      import
      type(pwrwrap_meter), intent(in) :: meter
      character(len=*), intent(out) :: text
    end subroutine
  end interface
end module pwrwrap
