#!/bin/sh
# Sends each notice to the ntfy topic in NTFY_URL: gpurun --notify examples/notify/ntfy.sh -- …
case $GPURUN_EVENT in
gave-up | stalled | diverged) priority=high ;;
*) priority=default ;;
esac
# Whoever knows a topic can read it, so it stays off the command line.
printf 'url = "%s"\n' "${NTFY_URL:?}" |
    curl --config - --fail --silent --show-error --max-time 20 --output /dev/null \
        --header "Title: gpurun: $GPURUN_EVENT" --header "Priority: $priority" --data-raw "$GPURUN_MESSAGE"
