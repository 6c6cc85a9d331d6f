"""How an action refuses. Every surface turns these into its own kind of reply."""

from plans.format.problems import Problem


class Refusal(Exception):
    status = 400

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [each if isinstance(each, Problem) else Problem(each) for each in problems]
        super().__init__("\n".join(map(str, self.problems)))


class Invalid(Refusal):
    status = 400


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Also for another namespace's objects, whose existence is not ours to tell."""

    status = 404


class Conflict(Refusal):
    """Stale, already decided, or not possible in the present state."""

    status = 409


class BudgetExceeded(Exception):
    """A model call doesn't fit a budget, even with every call in flight settled. Nothing was sent."""

    def __init__(self, message: str, budget_id: int) -> None:
        super().__init__(message)
        self.budget_id = budget_id
