# Worked examples. One is shown only if all of its tools are on offer; `for` says to which size of model.
- for: [small, large]
  goal: A crate holds 24 bottles. A shop buys 5 crates and sells 70 bottles at $3 each. How many bottles are left?
  plan:
    steps:
      - {id: bought, description: Count the bottles bought, tool: calculate, args: {expression: 24 * 5}}
      - {id: left, description: Take away those sold, tool: calculate, args: {expression: "{{ bought }} - 70"}}
    output: "{{ left }}"
- for: [small, large]
  goal: How much taller is the Eiffel Tower than 100 metres?
  plan:
    steps:
      - {id: found, description: Look up the tower, tool: search, args: {query: Eiffel Tower height}}
      - id: height
        description: Extract its height
        tool: llm
        args: {task: Give the tower's height in metres., data: "{{ found }}", schema: {type: number}}
      - {id: extra, description: Subtract 100 metres, tool: calculate, args: {expression: "{{ height }} - 100"}}
    output: "{{ extra }}"
- for: [large]
  goal: Summarise https://a.example/news and https://b.example/news and mail that to my manager
  plan:
    steps:
      - id: pages
        description: Fetch both pages
        for_each: [https://a.example/news, https://b.example/news]
        tool: fetch_url
        args: {url: "{{ item }}"}
      - id: summary
        description: Summarise them
        tool: llm
        args: {task: Summarise these pages in five bullet points., data: "{{ pages }}"}
      - id: mail
        description: Mail the summary
        tool: send_email
        args: {to: ["{{ inputs.manager }}"], subject: News summary, body: "{{ summary }}"}
    inputs:
      manager: {type: string, description: Your manager's email address}
- for: [small]
  goal: Save a greeting to a file
  plan:
    steps:
      - {id: save, description: Write the file, tool: write_file, args: {path: "{{ inputs.path }}", content: Hello!}}
    inputs:
      path: {type: string}
    output: "{{ save }}"
- for: [small]
  goal: Mia has 12 stickers. Leo has three times as many as Mia. How many stickers do they have together?
  plan:
    steps:
      - {id: leo, description: Count Leo's stickers, tool: calculate, args: {expression: 12 * 3}}
      - {id: together, description: Add both, tool: calculate, args: {expression: "12 + {{ leo }}"}}
    output: "{{ together }}"
