description: Write the skeleton of a new Python project, then have a person create its repository.
keywords: setup scaffold bootstrap skeleton initialize repository
spec:
  goal: Set up a new Python project
  inputs:
    name: {type: string, pattern: "^[a-z][a-z0-9_]*$", description: "The package's name, such as stock_report"}
    summary: {type: string, minLength: 1, description: What it is for}
    python: {type: string, pattern: "^3\\.[0-9]+$", default: "3.11", description: The oldest Python that it supports}
  steps:
    - id: skeleton
      description: Work out the files
      tool: execute_code
      args:
        code: |
          import json

          name, summary, python = {{ inputs.name }}, {{ inputs.summary }}, {{ inputs.python }}
          project = [
              "[build-system]", 'requires = ["hatchling"]', 'build-backend = "hatchling.build"', "",
              "[project]", f'name = "{name}"', 'version = "0.1.0"',
              "description = " + json.dumps(" ".join(summary.split()), ensure_ascii=False),
              f'requires-python = ">={python}"', "",
              "[tool.pytest.ini_options]", 'pythonpath = ["src"]',
          ]
          files = {
              "README.md": [f"# {name}", "", summary, "", "    pip install -e . pytest", "    pytest"],
              "pyproject.toml": project,
              ".gitignore": [".venv/", "__pycache__/", "dist/"],
              f"src/{name}/__init__.py": ['__version__ = "0.1.0"'],
              f"tests/test_{name}.py": [f"import {name}", "", "", "def test_it_has_a_version():", f"    assert {name}.__version__"],
          }
          [{"path": f"{name}/{path}", "content": "\n".join(lines) + "\n"} for path, lines in files.items()]
    - id: written
      description: Write each file
      for_each: "{{ skeleton }}"
      tool: write_file
      args: {path: "{{ item.path }}", content: "{{ item.content }}"}
    - id: repository
      description: Have a person create the repository
      needs: [written]
      tool: manual
      args: {instructions: "Create a repository for {{ inputs.name }}, commit this run's files to it, and give its address."}
    - id: remember
      description: Remember where it lives
      tool: store_fact
      args: {content: "The project {{ inputs.name }} ({{ inputs.summary }}) lives at {{ repository }}"}
  output: {files: "{{ written }}", repository: "{{ repository }}"}
