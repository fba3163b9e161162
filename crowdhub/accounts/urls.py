from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from crowdhub.accounts import views

urlpatterns = [
    path("sign-in/", views.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:token>/", views.sign_in_link, name="sign-in-link"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("setup/<str:token>/", views.setup, name="setup"),
    path("account/", views.account, name="account"),
]
