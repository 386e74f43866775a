/* File I/O and sleep, each kind in a region of its own. The argument names what to do. It prints
 * what must be the same without pwrwrap. */
#include "timing.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <pwrwrap.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define IN(region, ...)               \
    do {                              \
        pwrwrap_region_begin(region); \
        __VA_ARGS__;                  \
        pwrwrap_region_end(region);   \
    } while (0)

static char data[100000];
static volatile size_t hundred = 100; /* so that fortified calls stay calls */
static long total;

static void use_descriptors(void)
{
    char small[100];
    struct iovec pieces[] = {{data, 10}, {data, 20}};
    struct stat status;
    umask(0);
    int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0640);
    IN("write",
       total += write(fd, data, 1000) + pwrite(fd, data, 200, 1000) + writev(fd, pieces, 2));
    lseek(fd, 0, SEEK_SET);
    IN("read",
       total += read(fd, small, hundred) + pread(fd, small, hundred, 1150) + readv(fd, pieces, 2));
    IN("sync", total += fsync(fd));
    fstat(fd, &status);
    printf("mode %o\n", status.st_mode);
    close(fd);

    int ends[2]; /* one gets the file's number */
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    IN("socket", total += write(ends[0], data, 10) + read(ends[1], small, 10));
}

static void write_stream(FILE *file)
{
    total += fprintf(file, "%d %s\n", 12345, "text");
    for (int i = 0; i < 3000; i++)
        fprintf(file, "%d\n", 100 + i % 900);
    fputs(hundred ? "line\n" : "", file);
    fputc('x', file);
    putc('\n', file);
    total += (long)fwrite(data, 10, 10000, file);
}

static void read_stream(FILE *file)
{
    char word[16], *line = NULL;
    size_t room = 0;
    int number;
    total += fscanf(file, "%d %15s", &number, word); /* NOLINT(cert-err34-c) */
    for (int i = 0; i < 3000; i++)
        total += fscanf(file, "%d", &number) + number; /* NOLINT(cert-err34-c) */
    total += fgetc(file);
    total += fgets(word, (int)hundred / 10, file) != NULL;
    total += getline(&line, &room, file);
    total += (long)fread(data, hundred, 1000, file);
    total += getc(file);
    free(line);
}

static void use_streams(void)
{
    char *text;
    size_t length;
    FILE *file = fopen("text", "w+");
    IN("print", write_stream(file));
    rewind(file);
    IN("scan", read_stream(file));
    fclose(file);
    file = open_memstream(&text, &length);
    errno = EDOM;
    IN("memory", fprintf(file, "%d", 1); printf("errno %d\n", errno); fflush(stdout));
    fclose(file);
    free(text);
}

static void doze(void)
{
    double start = now();
    usleep(40000);
    nanosleep(&(struct timespec){.tv_nsec = 40000000}, NULL);
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 40000000}, NULL);
    select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 40000});
    fprintf(stderr, "slept %f\n", now() - start);
    work(0.2);
}

static void fail(void)
{
    errno = 0;
    printf("%zd %d\n", write(-1, data, 1), errno);
    printf("%d %d\n", open("missing/file", O_RDONLY), errno);
    int fd = open("data", O_RDONLY);
    errno = EDOM;
    total += read(fd, data, 1);
    printf("errno %d\n", errno);
    total += write(fd, data, 1);
    printf("errno %d\n", errno);
    close(fd);
}

static int log_fd;
static volatile sig_atomic_t handled;
static sigjmp_buf escape;

static void log_byte(void)
{
    if (write(log_fd, "x", 1) != 1)
        abort();
}

static void on_timer(int number)
{
    (void)number;
    log_byte();
    nanosleep(&(struct timespec){0}, NULL);
    handled++;
}

static void on_alarm(int number)
{
    (void)number;
    siglongjmp(escape, 1);
}

/* The handler interrupts the same wrappers and the edges of regions. */
static void be_interrupted(void)
{
    log_fd = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 150}, {0, 150}}, NULL);
    while (handled < 1000)
        IN("interrupted", log_byte());
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    signal(SIGALRM, on_alarm);
    if (!sigsetjmp(escape, 1)) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000}}, NULL);
        sleep(100);
    }
    IN("after", usleep(20000));
}

static void say_cancelled(void *unused)
{
    (void)unused;
    handled = 1;
}

static void *sleep_for_good(void *unused)
{
    pthread_cleanup_push(say_cancelled, NULL);
    IN("thread", sleep(100));
    pthread_cleanup_pop(0);
    return unused;
}

static void *write_beside(void *unused)
{
    int fd = open("beside", O_WRONLY | O_CREAT, 0600);
    total += write(fd, data, 5000);
    usleep(50000);
    close(fd);
    return unused;
}

static void use_threads(void)
{
    pthread_t thread;
    void *result;
    IN("start", pthread_create(&thread, NULL, sleep_for_good, NULL));
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("%d %d\n", result == PTHREAD_CANCELED, handled);
    pthread_create(&thread, NULL, write_beside, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "signals") == 0) {
        be_interrupted();
        return 0;
    }
    if (argc > 1 && strcmp(argv[1], "threads") == 0) {
        use_threads();
        return 0;
    }
    use_descriptors();
    use_streams();
    IN("doze", doze());
    fail();
    printf("%ld\n", total);
    return 0;
}
