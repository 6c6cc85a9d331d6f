from django.urls import URLPattern

urlpatterns: list[URLPattern] = [
    # --- Lists, members, tokens, files and the audit trail
    # --- Drafting, review and editing
]
