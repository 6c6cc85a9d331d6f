"""Signal connections, made once the apps have loaded."""

from django.db.models.signals import post_delete, post_save

from plans.events import recorded
from plans.learning import index_plans
from plans.llm.endpoints import chosen
from plans.models import LanguageModel

recorded.connect(index_plans)
post_save.connect(chosen.forget, sender=LanguageModel)
post_delete.connect(chosen.forget, sender=LanguageModel)
