import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import plans.models.fields
import uuid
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
            options={
                'indexes': [models.Index(fields=['namespace', '-id'], name='plans_event_namespa_c2988e_idx'), models.Index(condition=models.Q(('run_id__isnull', True)), fields=['plan_id'], name='events_of_a_plan')],
                'constraints': [models.UniqueConstraint(fields=('run_id', 'seq'), name='event_numbers_are_unique')],
            },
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
                'constraints': [models.UniqueConstraint(fields=('namespace', 'name'), name='one_template_per_name'), models.UniqueConstraint(condition=models.Q(('namespace', None)), fields=('name',), name='one_shared_template_per_name')],
            },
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
            model_name='secret',
            constraint=models.UniqueConstraint(fields=('namespace', 'name'), name='one_secret_per_name'),
        ),
        migrations.AddConstraint(
            model_name='storedfile',
            constraint=models.UniqueConstraint(fields=('folder', 'path'), name='one_file_per_path'),
        ),
    ]
