#include "web/web.h"

#include "base/clock.h"
#include "report/bulletin.h"
#include "web/http.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#define TOKEN_BYTES 16

/* Returns the socket, or -1. */
static int listen_on_loopback(uint16_t *port, struct error *error)
{
    struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
        !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, SOMAXCONN) &&
        !getsockname(fd, (struct sockaddr *)&address, &size)) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    error_system(error, "cannot listen on port %u (--web 0 takes any that is free)", *port);
    if (fd >= 0)
        close(fd);
    return -1;
}

static int make_token(char token[2 * TOKEN_BYTES + 1], struct error *error)
{
    unsigned char bytes[TOKEN_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return error_system(error, "cannot make a token for --web");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return 0;
}

static _Noreturn void serve(pid_t parent, int listener, int bulletin, const char *token,
                            const struct web_site *site)
{
    struct error error;
    prctl(PR_SET_NAME, "faro-web");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    bool failed = getppid() == parent && http_serve(listener, bulletin, token, site, &error);
    if (failed)
        fprintf(stderr, "faro: the live pages have stopped: %s\n", error.message);
    _exit(failed);
}

int web_start(struct web *web, uint16_t port, const struct web_site *site, struct error *error)
{
    char token[2 * TOKEN_BYTES + 1];
    int listener =
        http_load(error) || make_token(token, error) ? -1 : listen_on_loopback(&port, error);
    if (listener < 0)
        return -1;
    int bulletin = bulletin_open(error);
    if (bulletin < 0) {
        close(listener);
        return -1;
    }
    /* The child keeps signals blocked: after a Ctrl-C, the page is still to show the ending. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), child = fork();
    if (!child)
        serve(parent, listener, bulletin, token, site);
    int status = child < 0 ? error_system(error, "cannot start the process for --web") : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(listener);
    if (status) {
        close(bulletin);
        return -1;
    }
    *web = (struct web){child, bulletin, .port = port};
    snprintf(web->address, sizeof web->address, "http://127.0.0.1:%u/%s/", port, token);
    return 0;
}

void web_stop(struct web *web)
{
    int64_t deadline = clock_now() + 2 * HTTP_LINGER;
    if (!web->process)
        return;
    close(web->bulletin);
    if (waitpid(web->process, NULL, WNOHANG))
        return;
    kill(web->process, HTTP_STOP_SIGNAL);
    while (!waitpid(web->process, NULL, WNOHANG)) {
        if (clock_now() > deadline)
            kill(web->process, SIGKILL);
        clock_sleep(MILLISECOND);
    }
    web->process = 0;
}
