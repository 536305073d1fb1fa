# A rule pack of one's own: gpurun --rules site_rules.yaml -- COMMAND
version: 1
rules:
  - cause: site.dataset-offline
    match: 'dataset mirror (?P<mirror>\S+) is offline'
    summary: the dataset mirror {mirror} is offline
    advice: [set DATA_MIRROR=backup]
    correction: {id: backup-mirror, class: slower, env: {DATA_MIRROR: backup}}
    matches: ['RuntimeError: dataset mirror east-2 is offline']
    ignores: ['dataset mirror east-2 is online']
