# A prober remembers nothing, so name the edition: under `auto`, a live Bedrock port would hide a
# dead Java server.
- labels: {edition: java}
  targets: [mc.example.org, "mc.example.org:25566"]
- labels: {edition: bedrock}
  targets: [bedrock.example.org]
