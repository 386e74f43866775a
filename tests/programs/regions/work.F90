program work
  use pwrwrap
  implicit none
  character(len=20) :: padded = 'step'

  call pwrwrap_work('step', 1)
  call pwrwrap_work(padded, 2.0)
  call pwrwrap_work('step', 4.5d0)
  call pwrwrap_work('cell', 5000000000_8)
end program
