# For the clients in this folder: see docs/clients.md.
tools:
  policy:
    - {match: get_weather, approval: required} # Gives them a call to approve.
