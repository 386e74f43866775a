! As "probe mixed", from Fortran: the median nanoseconds of a call.
program probe
    use iso_fortran_env, only: int64, real64
    use mpi
    implicit none
    integer, parameter :: batches = 151, pairs = 1000
    integer :: batch, i, ierror, no_request
    integer(int64) :: start, finish, rate
    real(real64) :: ns(batches)

    call MPI_Init(ierror)
    no_request = MPI_REQUEST_NULL
    do batch = 1, batches
        call system_clock(start, rate)
        do i = 1, pairs
            call MPI_Barrier(MPI_COMM_SELF, ierror)
            call MPI_Wait(no_request, MPI_STATUS_IGNORE, ierror)
        end do
        call system_clock(finish)
        ns(batch) = 1e9_real64*(finish - start)/rate/(2*pairs)
    end do
    print '(a, f0.3)', 'figure ', &
        minval(ns, mask=[(2*count(ns <= ns(i)) > batches, i=1, batches)])
    call MPI_Finalize(ierror)
end program
