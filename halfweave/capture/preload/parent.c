/* The settings, and the questions that the `halfweave` process answers. halfweave/capture/server.py is the other side. */
#include "preload.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

Settings settings;

static Word setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void read_settings(void)
{
    const char *folder = getenv("HALFWEAVE_PRELOAD_FOLDER");
    if (!folder)
        return;
    settings = (Settings){
        .folder = strdup(folder),
        .applies = setting("HALFWEAVE_PRELOAD_APPLY"),
        .record = setting("HALFWEAVE_PRELOAD_RECORD"),
        .first_launch = setting("HALFWEAVE_PRELOAD_FIRST_LAUNCH"),
        .last_launch = setting("HALFWEAVE_PRELOAD_LAST_LAUNCH"),
        .most_bytes = setting("HALFWEAVE_PRELOAD_MOST_BYTES"),
    };
}

static _Noreturn void end_program(void)
{
    fflush(NULL);
    _exit(1);
}

static _Noreturn void fail(const char *what)
{
    fprintf(stderr, "halfweave: %s: %s\n", what, strerror(errno));
    end_program();
}

void *zeroed(size_t size)
{
    void *memory = calloc(size ? size : 1, 1);
    if (!memory)
        fail("no memory is left");
    return memory;
}

void *refused(cl_int *status, cl_int code)
{
    if (status)
        *status = code;
    return NULL;
}

static void transfer(int connection, void *data, size_t size, bool sends)
{
    while (size) {
        ssize_t done = sends ? send(connection, data, size, MSG_NOSIGNAL) : recv(connection, data, size, 0);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            fail("the halfweave process does not answer");
        data = (char *)data + done;
        size -= done;
    }
}

/* Each text is sent with its terminating zero. The answer starts with its size, and with whether to go on. */
Answer ask(const char *question, ...)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", settings.folder);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    while (connect(connection, (struct sockaddr *)&address, sizeof address))
        if (errno != EINTR)
            fail("the halfweave process cannot be reached");

    va_list texts;
    va_start(texts, question);
    for (const char *text = question; text; text = va_arg(texts, const char *))
        transfer(connection, (void *)text, strlen(text) + 1, true);
    va_end(texts);
    shutdown(connection, SHUT_WR);

    Word size;
    transfer(connection, &size, sizeof size, false);
    char *all = zeroed(size);
    transfer(connection, all, size, false);
    close(connection);
    Answer answer = {all, all + size, all};
    if (!next_word(&answer))
        end_program(); /* that process tells the cause */
    return answer;
}

Word next_word(Answer *answer)
{
    Word word;
    if (answer->at + sizeof word > answer->end)
        fail("an answer of the halfweave process is cut short");
    memcpy(&word, answer->at, sizeof word);
    answer->at += sizeof word;
    return word;
}

char *next_text(Answer *answer)
{
    Word size = next_word(answer);
    char *text = memcpy(zeroed(size + 1), answer->at, size);
    answer->at += size;
    return text;
}

void stop(const char *format, ...)
{
    char cause[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    ask("stop", cause, NULL);
    end_program();
}
