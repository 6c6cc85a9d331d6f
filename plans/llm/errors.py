"""How a model call fails. Each is a `ToolError`, so it fails a step with its own message."""

from plans.tools import ToolError

NO_MODEL = (
    "No model is set up. For OpenAI, set OPENAI_API_KEY. For a local model, start Ollama and set "
    "OPENAI_BASE_URL=http://127.0.0.1:11434/v1 and PLANNER_MODEL to the model's name. "
    "An admin can also add one in the admin, under Models."
)


class ModelError(ToolError):
    pass


class Unserved(ModelError):
    """The server refused the call, or a proxy before it did. `status` is None if it couldn't be reached."""

    def __init__(
        self, message: str, status: int | None = None, detail: str = "", retry_after: float | None = None
    ) -> None:
        busy = status is None or status in (408, 409, 429) or status >= 500
        super().__init__(message, permanent=not busy or "insufficient_quota" in detail, retry_after=retry_after)
        self.status, self.detail = status, detail


class Unreadable(ModelError):
    """The reply is not in the form that was asked for. Telling the model so may help."""
