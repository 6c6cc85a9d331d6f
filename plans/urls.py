from django.urls import URLPattern, path

from plans.views import audit, catalogue, deciding, drafting, editing, files, lists, members, new_plan, review, versions

urlpatterns: list[URLPattern] = [
    # --- Lists, members, tokens, files and the audit trail
    path("plans/", lists.plans, name="plans"),
    path("members/", members.members, name="members"),
    path("members/change/", members.change_member, name="change_member"),
    path("members/remove/", members.drop_member, name="drop_member"),
    path("tokens/", members.tokens, name="tokens"),
    path("tokens/<int:id>/revoke/", members.drop_token, name="drop_token"),
    path("files/", files.uploads, name="uploads"),
    path("files/view/", files.upload, name="upload"),
    path("files/upload/", files.add_uploads, name="add_uploads"),
    path("files/delete/", files.drop_upload, name="drop_upload"),
    path("audit/", audit.trail, name="audit"),
    path("audit/export/", audit.export, name="audit_export"),
    # --- Drafting, review and editing
    path("templates/", catalogue.catalogue),
    path("plans/new/", new_plan.new_plan),
    path("plans/new/similar/", new_plan.similar),
    path("plans/<id>/", review.review),
    path("plans/<id>/progress/", drafting.progress),
    path("plans/<id>/answer/", deciding.answer),
    path("plans/<id>/redraft/", deciding.redraft),
    path("plans/<id>/revise/", deciding.revise),
    path("plans/<id>/approve/", deciding.approve),
    path("plans/<id>/reject/", deciding.reject),
    path("plans/<id>/comment/", deciding.comment),
    path("plans/<id>/optimise/", deciding.optimise),
    path("plans/<id>/like/", deciding.like),
    path("plans/<id>/duplicate/", deciding.duplicate),
    path("plans/<id>/keep/", deciding.keep_as_template),
    path("plans/<id>/versions/", versions.versions),
    path("plans/<id>/adopt/", versions.adopt),
    path("plans/<id>/source/", versions.source),
    path("plans/<id>/export/<format>/", versions.export),
    path("plans/<id>/edit/", editing.settings),
    path("plans/<id>/yaml/", editing.as_yaml),
    path("plans/<id>/add/", editing.step),
    path("plans/<id>/steps/<name>/", editing.step),
    path("plans/<id>/steps/<name>/remove/", editing.remove_step),
]
