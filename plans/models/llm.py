"""The models that an admin has added."""

from django.core.validators import MinValueValidator, RegexValidator
from django.db import models

from plans.models.fields import EncryptedText, money


class LanguageModel(models.Model):
    name = models.CharField(max_length=200, help_text="As the server knows it, such as gpt-5.4-mini or qwen3:8b.")
    base_url = models.CharField(
        "endpoint",
        max_length=500,
        default="https://api.openai.com/v1",
        validators=[RegexValidator(r"^https?://\S+$", "Give a URL that starts with http:// or https://.")],
        help_text="Any server that speaks Chat Completions. Ollama's is http://127.0.0.1:11434/v1.",
    )
    api_key = EncryptedText("API key", blank=True)
    context_size = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1024)], help_text="In tokens. Empty: the published size."
    )
    max_output_tokens = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(16)],
        help_text="The longest reply, thinking included. Empty: 8,000 for a plan and 3,000 for a step.",
    )
    input_price = money(
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="USD per million tokens; 0 for a local model. Empty: the published price.",
    )
    output_price = money(null=True, blank=True, validators=[MinValueValidator(0)], help_text="USD per million tokens.")
    timeout = models.PositiveIntegerField(default=300, validators=[MinValueValidator(1)], help_text="Seconds a call.")
    plans = models.BooleanField("drafts plans", default=False)
    runs_steps = models.BooleanField(default=False, help_text="llm and agent steps, and the answer.")

    class Meta:
        verbose_name = "model"
        constraints = [
            models.UniqueConstraint(fields=["plans"], condition=models.Q(plans=True), name="one_model_plans"),
            models.UniqueConstraint(
                fields=["runs_steps"], condition=models.Q(runs_steps=True), name="one_model_runs_steps"
            ),
            models.CheckConstraint(
                condition=models.Q(input_price__isnull=True, output_price__isnull=True)
                | models.Q(input_price__isnull=False, output_price__isnull=False),
                name="prices_come_in_pairs",
                violation_error_message="Give both prices or neither.",
            ),
        ]

    def __str__(self) -> str:
        return self.name
