/* Sends a message back and forth between ranks 0 and 1, for each size given in bytes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARM_UP = 20, ROUNDS = 200 };

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0) printf("ranks: %d\n", ranks);
    for (int arg = 1; arg < argc && rank < 2 && ranks > 1; arg++) {
        int size = atoi(argv[arg]);
        char *message = calloc(size, 1);
        double start = 0;
        for (int round = -WARM_UP; round < ROUNDS; round++) {
            if (round == 0) start = MPI_Wtime();
            if (rank == 0) MPI_Send(message, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(message, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1) MPI_Send(message, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
        if (rank == 0) printf("%d bytes: %.4f us\n", size, (MPI_Wtime() - start) / ROUNDS / 2 * 1e6);
        free(message);
    }
    return MPI_Finalize();
}
