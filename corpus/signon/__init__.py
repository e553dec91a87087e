"""Single sign-on by OpenID Connect.

Its table always exists, so that a backup restores whether or not it is on. Only `provider` imports Authlib.
"""
