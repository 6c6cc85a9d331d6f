description: Rename an identifier in uploaded source files, and have a person test and commit the changed copies.
keywords: refactor refactoring rename identifier
spec:
  goal: Rename an identifier throughout the uploaded source files
  inputs:
    old_name: {type: string, pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
    new_name: {type: string, pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
    pattern: {type: string, default: "*.py", description: Which uploads to look at}
  steps:
    - id: sources
      description: List the source files
      tool: list_files
      args: {pattern: "{{ inputs.pattern }}"}
    - id: texts
      description: Read each
      for_each: "{{ sources }}"
      tool: read_file
      args: {path: "{{ item.path }}"}
    - id: changes
      description: Replace the name where it is a whole word, unless the new one is taken
      tool: execute_code
      args:
        code: |
          import re

          old, new, changes = {{ inputs.old_name }}, {{ inputs.new_name }}, []
          for source, text in zip({{ sources }}, {{ texts }}):
              if re.search(rf"\b{new}\b", text):
                  raise ValueError(f"{source['path']} already uses the name {new}")
              if re.search(rf"\b{old}\b", text):
                  changes.append({"path": source["path"], "content": re.sub(rf"\b{old}\b", new, text)})
          if not changes:
              raise ValueError(f"No uploaded file that fits the pattern uses the name {old}")
          changes
    - id: written
      description: Write the changed copies
      for_each: "{{ changes }}"
      tool: write_file
      args: {path: "{{ item.path }}", content: "{{ item.content }}"}
    - id: review
      description: Have a person test and commit them
      needs: [written]
      tool: manual
      args:
        instructions: >-
          This run's files have {{ inputs.new_name }} for {{ inputs.old_name }}, in comments and strings too.
          Copy them into the project, run its tests and say how they went.
  output: {changed: "{{ written }}", review: "{{ review }}"}
