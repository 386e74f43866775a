! Calls with known bytes through mpif.h, "use mpi" or mpi_f08, on two ranks. A comment gives what
! both together send and receive in its line.
#ifdef F08
#define IERROR
#define HANDLE(name) type(name)
#else
#define IERROR , ierror
#define HANDLE(name) integer
#endif
! Open MPI knows MPI_IN_PLACE by its default name only.
#if defined(HEADER) || defined(MODULE) || defined(F08)
#define OWN_PART MPI_IN_PLACE, 0, MPI_DATATYPE_NULL
#else
#define OWN_PART a, 1, triple
#endif
program bytes
#if defined(F08)
  use mpi_f08
  implicit none
#elif defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: reversed
  HANDLE(MPI_Datatype) :: triple, fresh
  HANDLE(MPI_Request) :: requests(2)
  integer :: ierror, i, rank
  double precision :: a(100) = 0, b(100) = 0

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed IERROR)
  call MPI_Type_contiguous(3, MPI_DOUBLE_PRECISION, triple IERROR)
  call MPI_Type_commit(triple IERROR)
  do i = 1, 5
    if (rank == 0) then
      call MPI_Send(a, 2, triple, 0, 0, reversed IERROR) ! 240 0
    else
      call MPI_Recv(b, 10, triple, 1, 0, reversed, MPI_STATUS_IGNORE IERROR) ! 0 1200
    end if
  end do
  call MPI_Allgather(OWN_PART, b, 1, triple, reversed IERROR) ! 48 96
  call MPI_Send_init(a, 1, triple, rank, 1, reversed, requests(1) IERROR)
  call MPI_Recv_init(b, 2, triple, rank, 1, reversed, requests(2) IERROR)
  call MPI_Startall(2, requests IERROR) ! 48 96
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR) ! 0 0
  do i = 1, 3 ! each is likely to get the handle of the last
    call MPI_Type_contiguous(i, MPI_DOUBLE_PRECISION, fresh IERROR)
    call MPI_Type_commit(fresh IERROR)
    call MPI_Bcast(a, 1, fresh, 0, reversed IERROR) ! 48 48
    call MPI_Type_free(fresh IERROR)
  end do
  call MPI_Finalize(ierror)
end program
