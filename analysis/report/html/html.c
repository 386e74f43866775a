/* The HTML report: the scripts in web/, and the data that they draw. */
#include "analysis/figures/wording.h"
#include "analysis/report/html/by_rank.h"
#include "analysis/report/html/views.h"

enum { MOST_DATA_BYTES = 2650 * 1000 }; /* with the scripts, a page stays under 3 MB */

void pw_report_html(const struct pw_job *job, const struct pw_request *request, FILE *out)
{
    static const char *const assets[] = {PW_WEB "totals.js", PW_WEB "narrowing.js",
                                         PW_WEB "settings.js", PW_WEB "run/", NULL};
    static pw_view *const views[] = {PW_VIEWS};
    json_t *data = json_pack("{s{} ss?}", "by_rank", "picked_ranks", job->selection);
    job = pw_whole_job(job);
    pw_json_set(data, "job", pw_job_json(job, &request->tariff));
    pw_json_set(data, "findings", pw_findings_json(job));
    pw_json_set(data, "warnings", pw_warnings_json(job->warnings));
    pw_json_set(data, "model", json_string(pw_model_line(job, false)));
    pw_json_set(data, "check", pw_json_text(pw_check_line(job)));
    pw_json_set(data, "outside", pw_json_text(pw_external_total_line(job)));
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        views[i](data, job, request);
    pw_by_rank_fit(data, MOST_DATA_BYTES);
    pw_page_write(assets, data, out);
    json_decref(data);
}
