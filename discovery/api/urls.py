from django.urls import include, path

from discovery.api import claims, comparison, hunts, outcomes, work
from discovery.hints.api import hint_terms

one_hunt = [
    path("aim", hunts.aim, name="api-hunt-aim"),
    path("start", hunts.start, name="api-hunt-start"),
    path("finish", hunts.finish, name="api-hunt-finish"),
    path("claims", claims.list_claims, name="api-claims"),
    path("claims/<int:step_id>", claims.decide, name="api-claim"),
    path("findings", claims.findings, name="api-findings"),
    path("scores", claims.scores, name="api-hunt-scores"),
    path("fix", claims.fix, name="api-hunt-fix"),
    path("themes", outcomes.themes, name="api-hunt-themes"),
    path("training-set", outcomes.training_set, name="api-hunt-training-set"),
    path("check", claims.check, name="api-hunt-check"),
    path("comparison", comparison.comparison, name="api-hunt-comparison"),
    path("workers", hunts.workers, name="api-hunt-workers"),
    path("workers/<int:worker_id>/refusal", hunts.refuse, name="api-hunt-refusal"),
    path("next-step", work.next_step, name="api-next-step"),
    path("steps/<int:step_id>", work.answer_step, name="api-step"),
    path("steps/<int:step_id>/hints", work.hints, name="api-step-hints"),
    path("hints", hint_terms, name="api-hunt-hints"),
    path("next-vote", work.next_vote, name="api-next-vote"),
    path("votes/<int:vote_id>", work.cast_vote, name="api-vote"),
]

urlpatterns = [
    path("hunts", hunts.hunt_list, name="api-hunts"),
    path("hunts/<int:hunt_id>", hunts.one_hunt, name="api-hunt"),
    path("hunts/<int:hunt_id>/", include(one_hunt)),
]
