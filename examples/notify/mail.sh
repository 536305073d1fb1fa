#!/bin/sh
# Mails each notice, with the report as text: gpurun --notify 'examples/notify/mail.sh you@example.org' -- …
{
    printf 'To: %s\nSubject: gpurun: %s\nContent-Type: text/plain; charset=utf-8\n\n' "${1:?}" "$GPURUN_EVENT"
    printf '%s\n\n' "$GPURUN_MESSAGE"
    gpurun report /dev/stdin
} | sendmail -i -t
