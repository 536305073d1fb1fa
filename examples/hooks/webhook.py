#!/usr/bin/env python3
"""Posts a failed attempt's cause to the chat webhook in WEBHOOK_URL. The job's own text is left out.

on: [{cause: "*", run: [./webhook.py]}]

Keep it beside the policy, and name that with --policy. Such an entry leaves the action to later ones.
"""

import json
import os
import sys
import urllib.request


def main() -> None:
    report = json.load(sys.stdin)
    cause, attempt = report["cause"], report["attempts"][-1]
    text = f"gpurun: {cause['id']} on {cause['host'] or report['host']} in attempt {attempt['number']}"
    body = json.dumps({"text": text, "slurm_job": report["slurm_job"], "outcome": report["outcome"]})
    request = urllib.request.Request(
        os.environ["WEBHOOK_URL"], body.encode(), {"Content-Type": "application/json"}
    )
    urllib.request.urlopen(request, timeout=10).close()


if __name__ == "__main__":
    main()
