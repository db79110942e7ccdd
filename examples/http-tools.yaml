# Two tools made of plain HTTP endpoints. They need no key.
#
#   toolchat --config examples/http-tools.yaml
#   curl localhost:8080/v1/chat -d '{"messages": [{"role": "user", "content": "How many stars has golang/go?"}]}'
system: You answer questions about public GitHub repositories. Be brief.

tools:
  builtin: [calculate]
  http:
    repository:
      description: Looks up a GitHub repository's stars, language and licence.
      url: ${GITHUB_API_URL:-https://api.github.com}/repos/{owner}/{name}
      parameters:
        type: object
        properties: &repository
          owner: {type: string, description: "The user or organisation, such as golang."}
          name: {type: string, description: "The repository's name, such as go."}
        required: [owner, name]
    releases:
      description: Lists a GitHub repository's newest releases.
      url: ${GITHUB_API_URL:-https://api.github.com}/repos/{owner}/{name}/releases
      parameters:
        type: object
        properties:
          <<: *repository
          per_page: {type: integer, minimum: 1, maximum: 10, description: How many to list.} # Goes to the query.
        required: [owner, name, per_page]
  policy:
    # GitHub's replies are long, and the model needs little of them.
    - {match: repository, select: "{full_name, description, stars: .stargazers_count, language, licence: .license.name}"}
    - {match: releases, select: "map({tag_name, published_at})"}
    - {match: "re*", timeout: 10s, retries: 2}
