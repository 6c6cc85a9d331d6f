import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import plans.models.fields
import uuid
from decimal import Decimal
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('plans', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('name', models.CharField(max_length=100, primary_key=True, serialize=False)),
                ('seen_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('subject', models.UUIDField(help_text='The id of the run or the plan.', primary_key=True, serialize=False)),
                ('requested_at', models.DateTimeField(blank=True, help_text='The latest request; empty once it is mailed.', null=True)),
                ('due_at', models.DateTimeField(help_text='No mail about it leaves before this.')),
                ('failures', models.PositiveIntegerField(default=0)),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('requested_at__isnull', False)), fields=['due_at'], name='notices_owed')],
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('stored_output', models.TextField(blank=True, help_text='JSON, or the name of the file that holds it.')),
                ('error', plans.models.fields.SafeText(blank=True)),
                ('cost', models.DecimalField(decimal_places=10, default=Decimal('0'), max_digits=20)),
                ('tokens', models.BigIntegerField(default=0)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('waiting', 'Waiting'), ('paused', 'Paused'), ('completed', 'Completed'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='queued', max_length=16)),
                ('inputs', plans.models.fields.JsonText(blank=True, default=dict)),
                ('answer', plans.models.fields.SafeText(blank=True)),
                ('rehearsal', models.BooleanField(default=False, help_text='Reads are made; writes are only shown.')),
                ('only_step', models.CharField(blank=True, help_text='The one step that this run executes.', max_length=64)),
                ('rerun_of', models.UUIDField(blank=True, help_text='The run whose results this one reuses.', null=True)),
                ('idempotency_key', models.CharField(blank=True, max_length=255)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('request', models.CharField(blank=True, help_text='pause, cancel or fail, once steps in flight end.', max_length=16)),
                ('replan_reason', plans.models.fields.SafeText(blank=True, help_text='Set while a replan that someone asked for is outstanding.')),
                ('replans', models.PositiveIntegerField(default=0)),
                ('last_seq', models.PositiveIntegerField(default=0, help_text='The last event; every change to a run adds one.')),
                ('lease_number', models.PositiveIntegerField(default=0)),
                ('worker', models.CharField(blank=True, help_text='Who holds the lease.', max_length=100)),
                ('due_at', models.DateTimeField(blank=True, help_text="When a worker may next take it: a timer or the lease's end.", null=True)),
                ('approved_version', models.ForeignKey(blank=True, db_index=False, help_text='The last version that a person approved, once a replan has gone past it.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='plans.planversion')),
                ('created_by', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('namespace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='plans.namespace')),
                ('plan', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='plans.plan')),
                ('version', models.ForeignKey(help_text='A replan moves it on.', on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='plans.planversion')),
                ('written_version', models.ForeignKey(blank=True, db_index=False, help_text="The version that the first replan started from, whose authors are the run's.", null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='plans.planversion')),
            ],
        ),
        migrations.CreateModel(
            name='Approval',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('kind', models.CharField(choices=[('gate', 'Gate'), ('question', 'Question'), ('manual', 'Manual'), ('unknown', 'Unknown'), ('replan', 'Replan'), ('budget', 'Budget')], max_length=16)),
                ('step_id', models.TextField(blank=True, help_text="The step's place in the run; empty if it is about the run.")),
                ('tool', models.TextField(blank=True)),
                ('reason', plans.models.fields.SafeText(help_text='Why it waits, or the question.')),
                ('args', plans.models.fields.JsonText(blank=True, default=dict, help_text='The exact values that will be sent, with secrets masked.')),
                ('digest', models.CharField(blank=True, max_length=64)),
                ('schema', plans.models.fields.JsonText(blank=True, help_text='What an answer must fit.', null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField(blank=True, null=True)),
                ('decision', models.CharField(blank=True, help_text="A person's decision, or expired or closed.", max_length=16)),
                ('value', plans.models.fields.JsonText(blank=True, null=True)),
                ('comment', plans.models.fields.SafeText(blank=True)),
                ('decided_at', models.DateTimeField(blank=True, help_text='Empty while it is open.', null=True)),
                ('decided_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('namespace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='approvals', to='plans.namespace')),
                ('proposed', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='plans.planversion')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='approvals', to='execution.run')),
            ],
        ),
        migrations.CreateModel(
            name='ScheduledPlan',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('name', models.CharField(blank=True, help_text='Empty: the goal.', max_length=100)),
                ('inputs', plans.models.fields.JsonText(blank=True, default=dict)),
                ('goal', plans.models.fields.SafeText(blank=True, help_text='In place of a plan: what the model drafts a new plan for each time.')),
                ('unattended', models.BooleanField(default=True, help_text='Run a draft without review if it only reads. This takes an approver.')),
                ('cron', models.CharField(blank=True, help_text='Minute, hour, day of month, month, weekday.', max_length=200)),
                ('at', models.DateTimeField(blank=True, help_text='In place of a cron: the one time to run.', null=True)),
                ('timezone', models.CharField(default='UTC', help_text='Such as Europe/Paris.', max_length=64, verbose_name='time zone')),
                ('missed', models.CharField(choices=[('skip', 'Skip it'), ('run_once', 'Run once, late')], default='skip', help_text='If Planner was down at the time.', max_length=16)),
                ('overlap', models.CharField(choices=[('skip', 'Skip this time'), ('allow', 'Start another')], default='skip', help_text="If the previous run hasn't ended.", max_length=16)),
                ('enabled', models.BooleanField(default=True)),
                ('next_run_at', models.DateTimeField(blank=True, db_index=True, help_text='Empty when disabled or over.', null=True)),
                ('last_run_at', models.DateTimeField(blank=True, null=True)),
                ('run_count', models.PositiveIntegerField(default=0)),
                ('by_operator', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(help_text='Whoever saved it last. It has the rights that they have when it fires.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='acts as')),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='schedules', to='plans.namespace')),
                ('plan', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='schedules', to='plans.plan')),
                ('version', models.ForeignKey(blank=True, help_text='The approved version it runs.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='plans.planversion')),
            ],
            options={
                'verbose_name': 'schedule',
            },
        ),
        migrations.CreateModel(
            name='Slot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField()),
                ('outcome', models.CharField(choices=[('started', 'Started'), ('drafting', 'Drafting'), ('review', 'Left for review'), ('skipped', 'Skipped'), ('missed', 'Missed'), ('failed', 'Failed')], max_length=16)),
                ('late', models.BooleanField(default=False, help_text='It makes up for a time at which Planner was down.')),
                ('detail', plans.models.fields.SafeText(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('plan', models.ForeignKey(blank=True, help_text='Its draft.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='plans.plan')),
                ('run', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='slots', to='execution.run')),
                ('schedule', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='slots', to='execution.scheduledplan')),
            ],
        ),
        migrations.AddField(
            model_name='scheduledplan',
            name='last_slot',
            field=models.ForeignKey(blank=True, help_text='The latest that began any work.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='execution.slot'),
        ),
        migrations.CreateModel(
            name='StepRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('stored_output', models.TextField(blank=True, help_text='JSON, or the name of the file that holds it.')),
                ('error', plans.models.fields.SafeText(blank=True)),
                ('cost', models.DecimalField(decimal_places=10, default=Decimal('0'), max_digits=20)),
                ('tokens', models.BigIntegerField(default=0)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
                ('key', models.TextField(help_text="The step's place in the run: orders, orders[2], deploy[0].check.")),
                ('step', models.CharField(help_text="The step's id in the plan.", max_length=64)),
                ('tool', models.TextField(blank=True)),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('running', 'Running'), ('waiting', 'Waiting'), ('completed', 'Completed'), ('failed', 'Failed'), ('skipped', 'Skipped'), ('cancelled', 'Cancelled'), ('replaced', 'Replaced'), ('unknown', 'Unknown')], default='pending', max_length=16)),
                ('mark', models.CharField(blank=True, help_text='What the status means for the rest of the run.', max_length=16)),
                ('args', plans.models.fields.JsonText(blank=True, help_text='As resolved, with secrets masked and very long values cut.', null=True)),
                ('untrusted', models.BooleanField(default=False)),
                ('wrote', models.BooleanField(default=False, help_text="It has written outside the run's folder, or may have.")),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('failures', models.PositiveIntegerField(default=0)),
                ('approved_digest', models.CharField(blank=True, help_text="The call that passed this step's gate.", max_length=64)),
                ('due_at', models.DateTimeField(blank=True, help_text='The end of a back-off or a wait.', null=True)),
                ('run', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='step_runs', to='execution.run')),
            ],
        ),
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('url', models.CharField(max_length=2000, verbose_name='URL')),
                ('events', plans.models.fields.JsonText(default=list, help_text='Event types, families such as approval.*, or * for all.')),
                ('secret', plans.models.fields.EncryptedText(blank=True)),
                ('stored_headers', plans.models.fields.EncryptedText(blank=True, help_text='JSON.')),
                ('enabled', models.BooleanField(default=True, help_text='While it is off, new events are not kept for it.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='webhooks', to='plans.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('message_id', models.CharField(help_text='The webhook-id header, the same in every attempt.', max_length=40)),
                ('event_type', models.CharField(max_length=40)),
                ('body', models.TextField()),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('delivered', 'Delivered'), ('failed', 'Failed')], default='pending', max_length=16)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('log', plans.models.fields.JsonText(default=list, help_text="Each attempt: at, seconds, and the reply's status and text, or an error.")),
                ('due_at', models.DateTimeField(blank=True, null=True, verbose_name='next attempt')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('webhook', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='execution.webhook')),
            ],
            options={
                'verbose_name_plural': 'deliveries',
            },
        ),
        migrations.CreateModel(
            name='Retention',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('days', models.PositiveIntegerField(help_text='Runs that ended longer ago than this are deleted for good, with their outputs and files.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(36500)])),
                ('namespace', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='retention', to='plans.namespace')),
            ],
            options={
                'constraints': [models.CheckConstraint(condition=models.Q(('days__gte', 1)), name='runs_are_kept_a_day')],
            },
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='runs_that_are_due'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['namespace', '-created_at'], name='execution_r_namespa_af6ad3_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['namespace', 'status', '-created_at'], name='execution_r_namespa_e53594_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['plan', '-created_at'], name='execution_r_plan_id_247554_idx'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('idempotency_key', ''), _negated=True), fields=('plan', 'idempotency_key'), name='one_run_per_key'),
        ),
        migrations.AddIndex(
            model_name='approval',
            index=models.Index(fields=['namespace', 'decided_at', 'created_at'], name='execution_a_namespa_f08a34_idx'),
        ),
        migrations.AddIndex(
            model_name='approval',
            index=models.Index(condition=models.Q(('decided_at__isnull', True)), fields=['expires_at'], name='approvals_that_expire'),
        ),
        migrations.AddIndex(
            model_name='slot',
            index=models.Index(condition=models.Q(('outcome', 'drafting')), fields=['outcome'], name='slots_that_draft'),
        ),
        migrations.AddConstraint(
            model_name='slot',
            constraint=models.UniqueConstraint(fields=('schedule', 'due_at'), name='one_firing_per_slot'),
        ),
        migrations.AddConstraint(
            model_name='scheduledplan',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('at__isnull', False), ('cron', '')), models.Q(models.Q(('cron', ''), _negated=True), ('at__isnull', True)), _connector='OR'), name='a_cron_or_one_time'),
        ),
        migrations.AddConstraint(
            model_name='steprun',
            constraint=models.UniqueConstraint(fields=('run', 'key'), name='one_row_per_step'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['webhook', 'due_at'], name='deliveries_that_are_due'),
        ),
    ]
