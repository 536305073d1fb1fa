#!/usr/bin/env python3
"""Posts each notice to the Slack webhook in SLACK_WEBHOOK_URL: gpurun --notify examples/notify/slack.py -- …"""

import json
import os
import urllib.request


def main() -> None:
    # As plain text, so that nothing which the job printed becomes a mention or a link.
    text = {"type": "plain_text", "text": os.environ["GPURUN_MESSAGE"], "emoji": False}
    body = {"text": f"gpurun: {os.environ['GPURUN_EVENT']}", "blocks": [{"type": "section", "text": text}]}
    request = urllib.request.Request(
        os.environ["SLACK_WEBHOOK_URL"], json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    urllib.request.urlopen(request, timeout=10).close()


if __name__ == "__main__":
    main()
