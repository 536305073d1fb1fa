# Format 1, with every key. Never change this file.
version: 1
rules:
  - cause: site.old
    match: 'mirror (?P<name>\w+) is down'
    unless: planned
    role: error
    scope: anywhere
    bystander: true
    summary: the mirror {name} is down
    note: a note
    advice: [wait]
    explains: ['user.error?']
    correction:
      - {id: other-mirror, class: slower, env: {MIRROR: "not-{name}", CACHE: null}, description: another mirror}
      - {id: patience, class: neutral, append: {OPTIONS: "retries:9"}}
    matches: [mirror east is down]
    ignores: ['mirror east is down, as planned']
