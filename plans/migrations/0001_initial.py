import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import plans.models.connections
import plans.models.fields
import uuid
from decimal import Decimal
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Namespace',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(max_length=64, unique=True)),
                ('separate_approver', models.BooleanField(default=False, help_text='Nobody approves a version that they wrote, or a gate in it.')),
                ('approval_expiry', models.DurationField(blank=True, help_text='Deny a gate or question left open this long (HH:MM:SS). Empty: never.', null=True)),
                ('disabled_tools', plans.models.fields.JsonText(blank=True, default=list, help_text="Tools that plans here can't use.")),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='LanguageModel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='As the server knows it, such as gpt-5.4-mini or qwen3:8b.', max_length=200)),
                ('base_url', models.CharField(default='https://api.openai.com/v1', help_text="Any server that speaks Chat Completions. Ollama's is http://127.0.0.1:11434/v1.", max_length=500, validators=[django.core.validators.RegexValidator('^https?://\\S+$', 'Give a URL that starts with http:// or https://.')], verbose_name='endpoint')),
                ('api_key', plans.models.fields.EncryptedText(blank=True, verbose_name='API key')),
                ('context_size', models.PositiveIntegerField(blank=True, help_text='In tokens. Empty: the published size.', null=True, validators=[django.core.validators.MinValueValidator(1024)])),
                ('max_output_tokens', models.PositiveIntegerField(blank=True, help_text='The longest reply, thinking included. Empty: 8,000 for a plan and 3,000 for a step.', null=True, validators=[django.core.validators.MinValueValidator(16)])),
                ('input_price', models.DecimalField(blank=True, decimal_places=10, help_text='USD per million tokens; 0 for a local model. Empty: the published price.', max_digits=20, null=True, validators=[django.core.validators.MinValueValidator(0)])),
                ('output_price', models.DecimalField(blank=True, decimal_places=10, help_text='USD per million tokens.', max_digits=20, null=True, validators=[django.core.validators.MinValueValidator(0)])),
                ('timeout', models.PositiveIntegerField(default=300, help_text='Seconds a call.', validators=[django.core.validators.MinValueValidator(1)])),
                ('plans', models.BooleanField(default=False, verbose_name='drafts plans')),
                ('runs_steps', models.BooleanField(default=False, help_text='llm and agent steps, and the answer.')),
            ],
            options={
                'verbose_name': 'model',
                'constraints': [models.UniqueConstraint(condition=models.Q(('plans', True)), fields=('plans',), name='one_model_plans'), models.UniqueConstraint(condition=models.Q(('runs_steps', True)), fields=('runs_steps',), name='one_model_runs_steps'), models.CheckConstraint(condition=models.Q(models.Q(('input_price__isnull', True), ('output_price__isnull', True)), models.Q(('input_price__isnull', False), ('output_price__isnull', False)), _connector='OR'), name='prices_come_in_pairs', violation_error_message='Give both prices or neither.')],
            },
        ),
        migrations.CreateModel(
            name='Plan',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('goal', plans.models.fields.SafeText()),
                ('context', plans.models.fields.SafeText(blank=True, help_text='What the author told the model besides the goal.')),
                ('status', models.CharField(choices=[('drafting', 'Drafting'), ('draft', 'Draft'), ('approved', 'Approved'), ('rejected', 'Rejected'), ('failed', 'Failed')], default='draft', max_length=16)),
                ('error', plans.models.fields.SafeText(blank=True, help_text='Why the last drafting failed.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('namespace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='plans', to='plans.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='McpServer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=32, validators=[django.core.validators.RegexValidator('^[A-Za-z0-9_]+\\Z', 'Use only letters, digits and underscores.')])),
                ('description', plans.models.fields.SafeText(blank=True, help_text='The planner reads this.')),
                ('updated_at', models.DateTimeField(auto_now=True)),
                ('url', models.CharField(blank=True, help_text='For streamable HTTP.', max_length=2000, verbose_name='URL')),
                ('headers', models.TextField(blank=True, help_text="Name: value lines. A value may hold {{ secrets.NAME }}, if that secret lists the URL's host.", validators=[plans.models.connections._headers])),
                ('line', models.TextField(blank=True, help_text='For stdio.', validators=[plans.models.connections._command_line], verbose_name='command line')),
                ('environment', models.TextField(blank=True, help_text='NAME=value lines. A value may hold {{ secrets.NAME }}, if that secret lists this name among its tools.', validators=[plans.models.connections._environment])),
                ('enabled', models.BooleanField(default=True)),
                ('refreshed_at', models.DateTimeField(editable=False, null=True)),
                ('error', plans.models.fields.SafeText(editable=False, help_text='Why its tools could not be listed.')),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='plans.namespace')),
            ],
            options={
                'verbose_name': 'MCP server',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='KeyValue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=200)),
                ('value', plans.models.fields.JsonText(blank=True, null=True)),
                ('untrusted', models.BooleanField(default=False, help_text='It derives from untrusted output.')),
                ('updated_at', models.DateTimeField(auto_now=True)),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='key_values', to='plans.namespace')),
            ],
            options={
                'verbose_name': 'stored value',
            },
        ),
        migrations.CreateModel(
            name='GoalVector',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('model', models.CharField(blank=True, max_length=200)),
                ('vector', models.BinaryField(default=b'')),
                ('plan', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='plans.plan')),
                ('namespace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='plans.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='Fact',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('content', plans.models.fields.SafeText()),
                ('importance', models.FloatField(default=0.5, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1)])),
                ('untrusted', models.BooleanField(default=False, help_text='It derives from untrusted output, and so is not shown to the planner.')),
                ('digest', models.CharField(editable=False, max_length=64)),
                ('terms', models.TextField(editable=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='facts', to='plans.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('plan_id', models.UUIDField(blank=True, null=True)),
                ('run_id', models.UUIDField(blank=True, null=True)),
                ('seq', models.PositiveIntegerField(blank=True, help_text='1, 2, 3… within a run.', null=True)),
                ('type', models.CharField(max_length=40)),
                ('step_id', models.TextField(blank=True)),
                ('actor', models.CharField(blank=True, help_text='Who did it; empty if Planner did.', max_length=150)),
                ('message', plans.models.fields.SafeText(blank=True)),
                ('data', plans.models.fields.JsonText(blank=True, default=dict)),
                ('timestamp', models.DateTimeField(default=django.utils.timezone.now)),
                ('namespace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='plans.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='Database',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=32, validators=[django.core.validators.RegexValidator('^[A-Za-z0-9_]+\\Z', 'Use only letters, digits and underscores.')])),
                ('description', plans.models.fields.SafeText(blank=True, help_text='The planner reads this.')),
                ('updated_at', models.DateTimeField(auto_now=True)),
                ('url', plans.models.fields.EncryptedText(help_text='postgresql://user:password@host/name or sqlite:////absolute/path.db.', verbose_name='URL')),
                ('allow_writes', models.BooleanField(default=False)),
                ('untrusted', models.BooleanField(default=False, help_text='It holds outside content. A step that writes untrusted output to it ticks this.')),
                ('row_limit', models.PositiveIntegerField(default=1000, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100000)])),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='plans.namespace')),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Command',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=32, validators=[django.core.validators.RegexValidator('^[A-Za-z0-9_]+\\Z', 'Use only letters, digits and underscores.')])),
                ('description', plans.models.fields.SafeText(blank=True, help_text='The planner reads this.')),
                ('updated_at', models.DateTimeField(auto_now=True)),
                ('line', models.TextField(help_text='Such as: /opt/shop/deploy --version {version}. Quotes group words. No shell reads it.', validators=[plans.models.connections._command_line], verbose_name='command line')),
                ('parameters', plans.models.fields.JsonText(blank=True, default=dict, help_text='A JSON Schema for each {name}, such as {"version": {"type": "string", "pattern": "^[0-9.]+$"}}.')),
                ('effect', models.CharField(choices=[('read', 'read'), ('idempotent', 'idempotent'), ('write', 'write'), ('destructive', 'destructive')], default='destructive', max_length=16)),
                ('untrusted', models.BooleanField(default=False, help_text='It prints outside content, such as logs or mail.')),
                ('directory', models.CharField(blank=True, help_text='Where it runs. Empty: a new, empty folder.', max_length=500)),
                ('environment', models.TextField(blank=True, help_text='NAME=value lines. A value may hold {{ secrets.NAME }}, if that secret lists this name among its tools.', validators=[plans.models.connections._environment])),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='plans.namespace')),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Charge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('run_id', models.UUIDField(blank=True, db_index=True, null=True)),
                ('step', models.TextField(blank=True, help_text="The step's place in the run; empty for drafting.")),
                ('model', models.CharField(max_length=200)),
                ('tokens', models.BigIntegerField(default=0)),
                ('output_tokens', models.BigIntegerField(default=0, help_text='The part of the tokens that the model wrote.')),
                ('cost', models.DecimalField(decimal_places=10, default=Decimal('0'), max_digits=20)),
                ('priced', models.BooleanField(default=True, help_text="False if the model's price is unknown; the cost is then 0.")),
                ('estimated', models.BooleanField(default=False, help_text='The server reported no usage, or its reply was lost.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('held_until', models.DateTimeField(blank=True, null=True)),
                ('plan', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='charges', to='plans.plan')),
                ('namespace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='charges', to='plans.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='Budget',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('run_id', models.UUIDField(blank=True, null=True, unique=True)),
                ('period', models.CharField(choices=[('daily', 'Daily'), ('monthly', 'Monthly'), ('total', 'Total')], default='total', max_length=8)),
                ('max_cost', models.DecimalField(blank=True, decimal_places=10, help_text='USD. Empty: no limit.', max_digits=20, null=True, validators=[django.core.validators.MinValueValidator(0)])),
                ('max_tokens', models.PositiveBigIntegerField(blank=True, help_text='Empty: no limit.', null=True)),
                ('implicit', models.BooleanField(default=False, help_text='The default cap, which lets an unpriced model through.')),
                ('counted_from', models.DateTimeField(blank=True, help_text='The start of the period that is counted.', null=True)),
                ('counted_cost', models.DecimalField(decimal_places=10, default=Decimal('0'), max_digits=20)),
                ('counted_tokens', models.BigIntegerField(default=0)),
                ('plan', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='budgets', to='plans.plan')),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='budgets', to='plans.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='PlanTemplate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(max_length=64)),
                ('description', plans.models.fields.SafeText(blank=True)),
                ('keywords', plans.models.fields.SafeText(blank=True, help_text='Words of the goals that it fits, for suggestions.')),
                ('spec', plans.models.fields.JsonText()),
                ('example', models.BooleanField(default=False, help_text='Offered to newcomers: it needs no model and no set-up.')),
                ('enabled', models.BooleanField(default=True)),
                ('namespace', models.ForeignKey(blank=True, help_text='Empty: every namespace.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='templates', to='plans.namespace')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='PlanVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('spec', plans.models.fields.JsonText()),
                ('errors', plans.models.fields.JsonText(blank=True, default=list, help_text='What stands in the way of approval.')),
                ('step_count', models.PositiveIntegerField(default=0)),
                ('origin', models.CharField(choices=[('written', 'Written'), ('drafted', 'Drafted'), ('imported', 'Imported'), ('template', 'Template'), ('edited', 'Edited'), ('revised', 'Revised'), ('optimised', 'Optimised'), ('replanned', 'Replanned')], max_length=16)),
                ('note', plans.models.fields.SafeText(blank=True, help_text='The instruction or reason behind this version.')),
                ('source', plans.models.fields.SafeText(blank=True, help_text='The text that an imported plan was compiled from.')),
                ('source_format', models.CharField(blank=True, max_length=16)),
                ('source_lines', plans.models.fields.JsonText(blank=True, default=dict, help_text='The line in the source of each step.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('approved_at', models.DateTimeField(blank=True, null=True)),
                ('waivers', plans.models.fields.JsonText(blank=True, default=list, help_text='Steps whose automatic gate the approver lifted.')),
                ('cost_cap', models.DecimalField(blank=True, decimal_places=10, help_text="The approver's limit in USD for each run.", max_digits=20, null=True)),
                ('approved_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('plan', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='plans.plan')),
            ],
        ),
        migrations.AddField(
            model_name='plan',
            name='current',
            field=models.ForeignKey(help_text='The version under review or approved.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='plans.planversion'),
        ),
        migrations.CreateModel(
            name='Receipt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='A digest of the route and the key.', max_length=64)),
                ('request', models.CharField(help_text='A digest of the body.', max_length=64)),
                ('made', models.CharField(blank=True, help_text='The id of what the first call made.', max_length=36)),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('user', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Secret',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='Plans write {{ secrets.NAME }}.', max_length=64, validators=[django.core.validators.RegexValidator('^[A-Za-z0-9_]+\\Z', 'Use only letters, digits and underscores.')])),
                ('value', plans.models.fields.EncryptedText()),
                ('hosts', models.TextField(blank=True, help_text='The hosts that may receive it, one a line: api.example.com, *.example.com, host:8443.')),
                ('tools', models.TextField(blank=True, help_text='The tools that may receive it, one a line. With hosts, both hold.')),
                ('updated_at', models.DateTimeField(auto_now=True)),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='secrets', to='plans.namespace')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Step',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=64)),
                ('tool', plans.models.fields.SafeText(blank=True)),
                ('description', plans.models.fields.SafeText(blank=True)),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='plans.planversion')),
            ],
        ),
        migrations.CreateModel(
            name='StoredFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('folder', models.CharField(help_text='uploads/NAMESPACE_ID or runs/RUN_ID', max_length=64)),
                ('path', models.CharField(max_length=255)),
                ('key', models.CharField(help_text='Where the storage keeps the bytes.', max_length=255)),
                ('size', models.PositiveBigIntegerField()),
                ('untrusted', models.BooleanField(default=False, help_text='The content derives from untrusted output.')),
                ('edits', plans.models.fields.JsonText(default=list, help_text='The idempotency keys of the edits in it, so that none is made twice.')),
                ('warning', plans.models.fields.SafeText(blank=True, default='', help_text="Why an uploaded document can't be searched.")),
                ('modified_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='files', to='plans.namespace')),
            ],
            options={
                'ordering': ['path'],
            },
        ),
        migrations.CreateModel(
            name='Passage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', plans.models.fields.SafeText()),
                ('terms', models.TextField(help_text='See plans.relevance.')),
                ('file', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='passages', to='plans.storedfile')),
            ],
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('label', models.CharField(blank=True, max_length=100)),
                ('prefix', models.CharField(editable=False, max_length=12)),
                ('digest', models.CharField(editable=False, max_length=64, unique=True)),
                ('can_approve', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('revoked_at', models.DateTimeField(blank=True, null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Drafting',
            fields=[
                ('plan', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='drafting', serialize=False, to='plans.plan')),
                ('form', models.CharField(default='plan', help_text='What the model writes: plan or ltp.', max_length=8)),
                ('tools', plans.models.fields.JsonText(blank=True, help_text='The only tools that the plan may use. Empty: any.', null=True)),
                ('instruction', plans.models.fields.SafeText(blank=True, help_text='What to change in the current version.')),
                ('fallback_status', models.CharField(default='failed', help_text='If no version results.', max_length=16)),
                ('steps', plans.models.fields.JsonText(blank=True, default=list, help_text='The steps written so far: id, description, tool.')),
                ('question', plans.models.fields.SafeText(blank=True, help_text='What the model needs to know before it can plan.')),
                ('answers', plans.models.fields.JsonText(blank=True, default=list, help_text='Earlier questions: question, answer.')),
                ('examples', plans.models.fields.JsonText(blank=True, default=list, help_text='Past plans shown as examples: id, goal.')),
                ('warnings', plans.models.fields.JsonText(blank=True, default=list, help_text='Past failures shown as warnings: id, goal, error.')),
                ('templates', plans.models.fields.JsonText(blank=True, default=list, help_text='Names of templates that may fit the goal.')),
                ('notes', plans.models.fields.JsonText(blank=True, default=list, help_text='What was left out of the prompt to make it fit.')),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('lease_number', models.PositiveIntegerField(default=0)),
                ('due_at', models.DateTimeField(blank=True, db_index=True, help_text='When a worker may next take it.', null=True)),
                ('requested_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='GoalTerm',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('term', models.BigIntegerField(help_text='A hash of the namespace and a word or phrase.')),
                ('plan', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='plans.plan')),
            ],
            options={
                'indexes': [models.Index(fields=['term', '-id'], name='plans_goalt_term_6f3720_idx')],
            },
        ),
        migrations.CreateModel(
            name='Like',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('plan', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='likes', to='plans.plan')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('plan', 'user'), name='one_like_per_user')],
            },
        ),
        migrations.CreateModel(
            name='McpTool',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', plans.models.fields.SafeText(editable=False)),
                ('description', plans.models.fields.SafeText(editable=False)),
                ('parameters', plans.models.fields.JsonText(editable=False)),
                ('hinted_effect', models.CharField(choices=[('read', 'read'), ('idempotent', 'idempotent'), ('write', 'write'), ('destructive', 'destructive')], editable=False, max_length=16)),
                ('chosen_effect', models.CharField(blank=True, choices=[('read', 'read'), ('idempotent', 'idempotent'), ('write', 'write'), ('destructive', 'destructive')], help_text='Overrides the hint.', max_length=16)),
                ('enabled', models.BooleanField(default=True)),
                ('context_arguments', plans.models.fields.JsonText(blank=True, help_text='Makes it a context source for planning: {"query": "{{ goal }}"}.', null=True)),
                ('server', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tools', to='plans.mcpserver')),
            ],
            options={
                'verbose_name': 'MCP tool',
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(fields=('server', 'name'), name='one_tool_per_name')],
            },
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('author', 'Author'), ('approver', 'Approver'), ('admin', 'Admin')], max_length=16)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='plans.namespace')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('user', 'namespace'), name='one_role_per_namespace')],
            },
        ),
        migrations.AddConstraint(
            model_name='mcpserver',
            constraint=models.UniqueConstraint(fields=('namespace', 'name'), name='one_mcpserver_per_name'),
        ),
        migrations.AddConstraint(
            model_name='keyvalue',
            constraint=models.UniqueConstraint(fields=('namespace', 'key'), name='one_value_per_key'),
        ),
        migrations.AddIndex(
            model_name='goalvector',
            index=models.Index(fields=['model', 'namespace', 'id'], name='plans_goalv_model_b25f18_idx'),
        ),
        migrations.AddConstraint(
            model_name='fact',
            constraint=models.UniqueConstraint(fields=('namespace', 'digest'), name='facts_are_stored_once'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['namespace', '-id'], name='plans_event_namespa_c2988e_idx'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(models.Q(('type', 'plan.started'), ('type', 'plan.completed'), ('type', 'step.started'), ('type', 'step.completed'), _connector='OR'), ('actor', ''), ('message', ''), _negated=True), fields=['namespace', '-id'], name='notable_events'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('run_id__isnull', True)), fields=['plan_id'], name='events_of_a_plan'),
        ),
        migrations.AddConstraint(
            model_name='event',
            constraint=models.UniqueConstraint(fields=('run_id', 'seq'), name='event_numbers_are_unique'),
        ),
        migrations.AddConstraint(
            model_name='database',
            constraint=models.UniqueConstraint(fields=('namespace', 'name'), name='one_database_per_name'),
        ),
        migrations.AddConstraint(
            model_name='command',
            constraint=models.UniqueConstraint(fields=('namespace', 'name'), name='one_command_per_name'),
        ),
        migrations.AddIndex(
            model_name='charge',
            index=models.Index(fields=['namespace', 'created_at'], name='plans_charg_namespa_447dcc_idx'),
        ),
        migrations.AddIndex(
            model_name='charge',
            index=models.Index(fields=['plan', 'created_at'], name='plans_charg_plan_id_bb2910_idx'),
        ),
        migrations.AddIndex(
            model_name='charge',
            index=models.Index(condition=models.Q(('held_until__isnull', False)), fields=['held_until'], name='charges_in_flight'),
        ),
        migrations.AddConstraint(
            model_name='budget',
            constraint=models.UniqueConstraint(fields=('plan', 'period'), name='one_budget_per_plan_and_period'),
        ),
        migrations.AddConstraint(
            model_name='budget',
            constraint=models.UniqueConstraint(condition=models.Q(('plan__isnull', True), ('run_id__isnull', True)), fields=('namespace', 'period'), name='one_budget_per_namespace_and_period'),
        ),
        migrations.AddConstraint(
            model_name='plantemplate',
            constraint=models.UniqueConstraint(fields=('namespace', 'name'), name='one_template_per_name'),
        ),
        migrations.AddConstraint(
            model_name='plantemplate',
            constraint=models.UniqueConstraint(condition=models.Q(('namespace', None)), fields=('name',), name='one_shared_template_per_name'),
        ),
        migrations.AddConstraint(
            model_name='planversion',
            constraint=models.UniqueConstraint(fields=('plan', 'number'), name='version_numbers_are_unique'),
        ),
        migrations.AddIndex(
            model_name='plan',
            index=models.Index(fields=['namespace', '-created_at'], name='plans_plan_namespa_f5d517_idx'),
        ),
        migrations.AddIndex(
            model_name='plan',
            index=models.Index(fields=['namespace', 'status', '-created_at'], name='plans_plan_namespa_066416_idx'),
        ),
        migrations.AddConstraint(
            model_name='receipt',
            constraint=models.UniqueConstraint(fields=('user', 'key'), name='one_receipt_per_key'),
        ),
        migrations.AddConstraint(
            model_name='secret',
            constraint=models.UniqueConstraint(fields=('namespace', 'name'), name='one_secret_per_name'),
        ),
        migrations.AddConstraint(
            model_name='storedfile',
            constraint=models.UniqueConstraint(fields=('folder', 'path'), name='one_file_per_path'),
        ),
    ]
