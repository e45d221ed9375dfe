/* canned_server PORT FILE: answers each status request with the bytes of FILE, and echoes pings.
 *
 * A server that is slower than its client lets the client work in large, cheap batches, and so
 * hides part of its cost. This one is faster. It takes each read for one whole request, which holds
 * on loopback, and it listens on every address, so it is for a network namespace of its own. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { PING_SIZE = 10, MOST_EVENTS = 128, LONGEST_LIFE = 3600 };

static void listen_to(int poller, int socket) {
    struct epoll_event readable = {.events = EPOLLIN, .data.fd = socket};
    epoll_ctl(poller, EPOLL_CTL_ADD, socket, &readable);
}

static void answer(int client, const char *status, size_t status_size) {
    char request[2048];
    ssize_t size = read(client, request, sizeof request);
    int is_ping = size == PING_SIZE && request[1] == 1;
    if (size <= 0 ||
        send(client, is_ping ? request : status, is_ping ? PING_SIZE : status_size, MSG_NOSIGNAL) < 0)
        close(client);
}

int main(int count, char **arguments) {
    static char status[65536];
    FILE *file = count == 3 ? fopen(arguments[2], "rb") : NULL;
    if (!file) return fputs("usage: canned_server PORT FILE\n", stderr), 2;
    size_t status_size = fread(status, 1, sizeof status, file);

    struct sockaddr_in everywhere = {.sin_family = AF_INET, .sin_port = htons(atoi(arguments[1]))};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), poller = epoll_create1(0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&everywhere, sizeof everywhere) || listen(listener, 4096))
        return perror("cannot listen"), 1;
    listen_to(poller, listener);

    alarm(LONGEST_LIFE);
    for (;;) {
        struct epoll_event events[MOST_EVENTS];
        int ready = epoll_wait(poller, events, MOST_EVENTS, -1), client;
        for (int index = 0; index < ready; index++)
            if (events[index].data.fd != listener)
                answer(events[index].data.fd, status, status_size);
            else
                while ((client = accept(listener, NULL, NULL)) >= 0) listen_to(poller, client);
    }
}
