from django.conf import settings
from django.contrib.auth import views as auth
from django.urls import include, path

from traces.server.accounts.views import accounts, oidc
from traces.server.configs.views import browser, drafts, files, revisions, site_tools, tpv_versions, uploads
from traces.server.deployments.views import deployments
from traces.server.explain.views import access, explain, job_page, traces
from traces.server.history.views import following, history
from traces.server.home.views import sites
from traces.server.jobs.views import job_imports, jobs, replays
from traces.server.lookup.views import entries, search, tables, tool, workshop
from traces.server.problems.views import channels, problems
from traces.server.recorder.views import connecting, records
from traces.server.reviews.views import reviews
from traces.server.sharing.views import shares
from traces.server.sizing.views import sizing

sign_in = auth.LoginView.as_view(
    template_name="accounts/sign_in.html", extra_context={"site": None, "has_provider": bool(settings.OIDC_ISSUER)}
)
site_paths = [
    path("", sites.home, name="site"),
    path("settings/", sites.site_settings, name="site-settings"),
    path("channels/", channels.change, name="channels"),
    path("connect/", connecting.connect, name="connect"),
    path("waiting/", records.waiting_list, name="waiting"),
    path("tools/", site_tools.tools, name="site-tools"),
    path("tools/lists/", site_tools.change_lists, name="change-tool-lists"),
    path("config/", browser.current, name="current-config"),
    path("deployments/", deployments.date_deployment, name="date-deployment"),
    path("deployments/<int:pk>/remove/", deployments.remove_deployment, name="remove-deployment"),
    path("history/", history.history, name="history"),
    path("history/check/", history.act, name="check-branch"),
    path("repository/", following.follow, name="follow"),
    path("repository/answers/", following.answer, name="answer-branch"),
    path("explain/", explain.explain, name="explain"),
    path("traces/", traces.trace_list, name="traces"),
    path("traces/paste/", traces.paste, name="paste"),
    path("reviews/", reviews.review_list, name="reviews"),
    path("reviews/new/", reviews.new_review, name="new-review"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/import/", job_imports.import_jobs, name="import-jobs"),
    path("agreement/", jobs.agreement, name="agreement"),
    path("replays/", replays.new_replay, name="new-replay"),
    path("sizing/", sizing.tool_list, name="sizing"),
    path("sizing/may-fail/", sizing.set_share, name="may-fail"),
    path("tool/", tool.tool, name="tool"),
    path("workshop/", workshop.workshop, name="workshop"),
    path("search/", search.search, name="search"),
    path("access/", access.new_check, name="access"),
    path("links/", shares.share_list, name="shares"),
]
revision_paths = [
    path("", revisions.revision, name="revision"),
    path("retry/", uploads.retry, name="retry-upload"),
    path("deploy/", deployments.deploy, name="deploy"),
    path("review/", history.review_commit, name="review-commit"),
    path("jobs/", replays.of_revision, name="revision-jobs"),
    path("skip/", replays.skip_rule, name="skip-rule"),
    path("edit/", drafts.edit, name="edit"),
    path("apply/", drafts.apply, name="apply"),
    path("offline/", drafts.take_offline, name="take-offline"),
    path("clean-up/", drafts.clean_up, name="clean-up-config"),
    path("upstream/", drafts.check_upstream, name="check-upstream"),
    path("dispatcher/", revisions.use_dispatcher, name="use-dispatcher"),
    path("tpv/", tpv_versions.change, name="change-tpv"),
    path("delete/", drafts.delete, name="delete-draft"),
    path("patch/", drafts.patch, name="patch"),
    path("dump.<slug:form>", files.dump, name="dump"),
    path("findings/", revisions.findings, name="findings"),
    path("owner/", site_tools.set_owner, name="set-owner"),
    path("files/<path:name>", files.source, name="source"),
    path("uploads/<path:name>", files.uploaded, name="uploaded"),
    path("entries/", browser.entries, name="entries"),
    path("entry/", entries.entry, name="entry"),
    path("destinations/", browser.destinations, name="destinations"),
    path("tags/", browser.tags, name="tags"),
    path("tag/", browser.tag, name="tag"),
]
urlpatterns = [
    path("", sites.start, name="start"),
    path("healthz", sites.healthz, name="healthz"),
    path("sign-in/", sign_in, name="sign-in"),
    path("sign-in/oidc/", oidc.sign_in, name="oidc"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("account/", accounts.own_account, name="account"),
    path("people/", accounts.people, name="people"),
    path("people/<int:pk>/", accounts.person, name="person"),
    path("people/<int:pk>/remove/", accounts.remove, name="remove-person"),
    path("activity/", accounts.activity, name="activity"),
    path("upload/", uploads.upload, name="upload"),
    path("connect/", connecting.new_site, name="connect-new-site"),
    path("repository/", following.follow, name="follow-new-site"),
    path("vortexui-recorder.txt", connecting.requirement, name="recorder-requirement"),
    path("vortexui-recorder/<str:wheel>", connecting.built, name="recorder-wheel"),
    path("vortexui-recorder.zip", connecting.source, name="recorder-source"),
    path("galaxy_jobs.sql", job_imports.query, name="galaxy-query"),
    path("sites/<slug:slug>/", include(site_paths)),
    path("revisions/<int:pk>/", include(revision_paths)),
    path("traces/<int:pk>/", traces.trace, name="trace"),
    path("traces/<int:pk>/rerun/", traces.rerun, name="rerun"),
    path("traces/<int:pk>/history/", history.of_trace, name="trace-history"),
    path("traces/<int:pk>/tool/", tool.of_trace, name="tool-of-trace"),
    path("traces/<int:pk>/pin/", traces.pin, name="pin"),
    path("traces/<int:pk>/original/", traces.original, name="original"),
    path("traces/<int:pk>/download.<slug:form>", shares.download_trace, name="download-trace"),
    path("traces/<int:pk>/share/", shares.new_share, {"kind": "trace"}, name="share-trace"),
    path("reviews/<int:pk>/", reviews.review, name="review"),
    path("reviews/<int:pk>/again/", reviews.again, name="review-again"),
    path("reviews/<int:pk>/cancel/", reviews.cancel, name="cancel-review"),
    path("reviews/<int:pk>/jobs/", reviews.changed_jobs, name="review-jobs"),
    path("reviews/<int:pk>/jobs/<int:position>/", reviews.pair, name="review-job"),
    path("reviews/<int:pk>/share/", shares.new_share, {"kind": "review"}, name="share-review"),
    path("problems/<int:pk>/", problems.set_state, name="problem-state"),
    path("jobs/<int:pk>/", job_page.job, name="job"),
    path("job-imports/<int:pk>/", job_imports.job_import, name="job-import"),
    path("replays/<int:pk>/", replays.replay, name="replay"),
    path("replays/<int:pk>/metrics.<slug:form>", replays.export_metrics, name="metrics"),
    path("sizings/<int:pk>/draft/", sizing.make_draft, name="draft-size"),
    path("sizings/<int:pk>/share/", shares.new_share, {"kind": "sizing"}, name="share-sizing"),
    path("tables/<int:pk>/", tool.of_table, name="table"),
    path("tables/<int:pk>/share/", shares.new_share, {"kind": "tool"}, name="share-tool"),
    path("tables/<int:pk>/example/", tables.example, name="table-example"),
    path("access/<int:pk>/", access.check, name="access-check"),
    path("access/<int:pk>/cancel/", access.cancel, name="cancel-access"),
    path("access/<int:pk>/why/", access.why, name="access-why"),
    path("access/<int:pk>/facts/", access.group_facts, name="group-facts"),
    path("links/<int:pk>/revoke/", shares.revoke, name="revoke"),
    path("s/<slug:key>/", shares.shared, name="shared"),
]
