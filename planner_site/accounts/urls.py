"""The parts of allauth that Planner offers. Its sign-up page is here only because its other pages name it."""

from allauth.account import views
from allauth.urls import build_provider_urlpatterns
from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from planner_site.accounts.setup import setup

urlpatterns: list[URLPattern | URLResolver] = [
    path("setup/<str:key>/", setup, name="setup"),
    path("login/", views.login, name="account_login"),
    path("logout/", views.logout, name="account_logout"),
    path("inactive/", views.account_inactive, name="account_inactive"),
    path("signup/", views.signup, name="account_signup"),
    path("password/change/", views.password_change, name="account_change_password"),
    path("password/set/", views.password_set, name="account_set_password"),
]
if settings.PLANNER_OIDC_ISSUER:
    urlpatterns += [path("provider/", include("allauth.socialaccount.urls")), *build_provider_urlpatterns()]
