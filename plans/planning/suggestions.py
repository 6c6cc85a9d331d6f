"""Templates that may fit a goal. They are only ever offered: a person chooses."""

import re

from plans.models import Namespace, PlanTemplate
from plans.relevance import words
from plans.templating import templates_for

_NEGATED = re.compile(r"\b(?:not|no|never|without|avoid|don['’]?t|instead of)\b.*?(?=[,;.\n]|\bbut\b|$)", re.IGNORECASE)


def suggest_templates(namespace: Namespace, goal: str, limit: int = 3) -> list[PlanTemplate]:
    """Best first, going by whole words and leaving out what the goal says not to do."""
    goal = goal[:4000]
    wanted, unwanted = set(words(_NEGATED.sub(" ", goal))), set(words(" ".join(_NEGATED.findall(goal))))

    def score(template: PlanTemplate) -> int:
        name, keywords = set(words(template.name)), set(words(template.keywords))
        if name <= unwanted - wanted:
            return 0
        return 3 * (name <= wanted) + 2 * len(keywords & wanted) + len(set(words(template.description)) & wanted)

    scored = [(score(template), template) for template in templates_for(namespace)]
    return [template for points, template in sorted(scored, key=lambda each: -each[0]) if points >= 3][:limit]
