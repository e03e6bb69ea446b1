rules:
  - tags: [move]
    locations: in
    actions:
      - move: out/
  - tags: [html]
    locations: in
    actions:
      - python: "import actions; actions.html(str(path))"
  - tags: [mail]
    locations: in
    actions:
      - python: "import actions; actions.mail(str(path))"
