from django.urls import URLPattern, path

from plans.views import audit, files, lists, members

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
]
