! Rank 0 alone writes a text file, and the others wait for it.
program output
  use mpi
  implicit none
  integer :: rank, unit, i, ierror
  double precision :: x(4), start
  character(len=40) :: text
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  x = [1d0, 2d0, 3d0, 4d0] / 7
  write (text, '(f10.3)') x(1) ! string
  if (rank == 0) then
    open (newunit=unit, file='field.txt')
    start = MPI_Wtime()
    do while (MPI_Wtime() - start < 0.7)
      do i = 1, 100
        write (unit, *) i, x ! output
      end do
    end do
    close (unit)
    open (newunit=unit, file='field.txt')
    read (unit, *) i, x ! input
    print *, text, i, x
  end if
  call MPI_Barrier(MPI_COMM_WORLD, ierror)
  call MPI_Finalize(ierror)
end program
