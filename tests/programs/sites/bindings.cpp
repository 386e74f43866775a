// Calls through MPI's C++ bindings, on two ranks. A comment gives what both together send and
// receive in its line.
#include <mpi.h>

int main(int argc, char **argv)
{
    double values[8] = {};
    MPI::Init(argc, argv);
    MPI::Comm &world = MPI::COMM_WORLD;
    for (int i = 0; i < 3; i++) {
        if (world.Get_rank() == 0) {
            world.Send(values, 2, MPI::DOUBLE, 1, 0);           // 48 0
            MPI::COMM_WORLD.Send(values, 3, MPI::DOUBLE, 1, 0); // 72 0
        } else {
            world.Recv(values, 4, MPI::DOUBLE, 0, 0);         // 0 96
            world.Irecv(values, 8, MPI::DOUBLE, 0, 0).Wait(); // 0 192
        }
    }
    MPI::Finalize();
}
