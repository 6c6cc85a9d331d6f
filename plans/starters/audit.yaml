description: Check websites for HTTPS and security headers, write a report and have a person sign it off.
keywords: audit security compliance headers https
spec:
  goal: Audit the security headers of websites
  inputs:
    urls: {type: array, items: {type: string, pattern: "^https?://"}, minItems: 1, description: The pages to check}
    required_headers:
      type: array
      items: {type: string}
      default: [Strict-Transport-Security, Content-Security-Policy, X-Content-Type-Options, Referrer-Policy]
  steps:
    - id: now
      description: Note the date
      tool: current_time
    - id: pages
      description: Check each page
      for_each: "{{ inputs.urls }}"
      output: "{{ findings }}"
      steps:
        - id: fetch
          description: Fetch the page; one that fails is a finding
          tool: http_request
          args: {url: "{{ item }}"}
          timeout: 20
          on_failure: continue
        - id: findings
          description: List what is wrong with it
          tool: execute_code
          args:
            code: |
              url, headers = {{ item }}, {{ fetch.headers ?? null }}
              faults = [] if url.startswith("https://") else ["It does not use HTTPS."]
              if headers is None:
                  faults.append("It could not be fetched.")
              else:
                  faults += [f"It lacks {name}." for name in {{ inputs.required_headers }} if name.lower() not in headers]
              {"url": url, "faults": faults}
    - id: report
      description: Write up the findings
      tool: execute_code
      args:
        code: |
          lines = ["# Audit of " + {{ now.date }}]
          for page in {{ pages }}:
              lines += ["", "## " + page["url"], ""] + ["- " + fault for fault in page["faults"] or ["Nothing was found."]]
          "\n".join(lines)
    - id: save
      description: Save the report
      tool: write_file
      args: {path: audit.md, content: "{{ report }}"}
    - id: sign_off
      description: Have a person review it
      tool: manual
      args: {instructions: "Read {{ save.path }} among this run's files, and say who will fix what."}
  output: {pages: "{{ pages }}", sign_off: "{{ sign_off }}"}
