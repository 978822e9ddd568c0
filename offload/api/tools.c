// The functions of tools.h.
#include "tandem/tools.h"

#include "offload/api/interpreter.h"
#include "offload/commands/commands.h"
#include "offload/session/call.h"
#include "offload/session/run.h"

static gboolean change_mode(Session *session, CheckingMode mode) {
  g_autoptr(GError) error = NULL;
  return checking_change_mode(session, mode, &error) ||
         (error && call_fail(session, NULL, "%s", error->message));
}

const TandemResult *tandem_begin_check(TandemInterpreter *interpreter, TandemOnFinding on_finding,
                                       void *data) {
  Session *session = interpreter->session;
  if (!call_begin(session))
    return tandem_result(interpreter);
  CheckingMode mode = checking_mode(session);
  if (interpreter->is_checked) {
    call_fail(session, NULL, "a check has begun already");
  } else if (change_mode(session, CHECKING_ON)) {
    interpreter->is_checked = TRUE;
    interpreter->earlier_mode = mode;
    checking_divert(session, on_finding, data);
  }
  return call_end(session);
}

const TandemResult *tandem_end_check(TandemInterpreter *interpreter) {
  Session *session = interpreter->session;
  if (!call_begin(session))
    return tandem_result(interpreter);
  if (interpreter->is_checked)
    change_mode(session, interpreter->earlier_mode);
  interpreter->is_checked = FALSE;
  checking_divert(session, NULL, NULL);
  return call_end(session);
}

const TandemResult *tandem_begin_profile(TandemInterpreter *interpreter) {
  Session *session = interpreter->session;
  if (!call_begin(session))
    return tandem_result(interpreter);
  if (interpreter->profile.measuring.timeline) {
    call_fail(session, NULL, "a profile has begun already");
  } else {
    interpreter->profile = profile_begin(session);
    commands_note_profiling(session, TRUE);
  }
  return call_end(session);
}

static TandemTraffic convert_traffic(const ProfileTraffic *traffic) {
  return (TandemTraffic){.requests = traffic->requests,
                         .bytes = traffic->bytes,
                         .cost = traffic->cost,
                         .least_cost = traffic->least_cost};
}

static void read_kernel(const ProfileKernel *kernel, const TandemProfileReader *reader) {
  g_autofree char *name = timeline_kernel_name(kernel->name);
  for (guint i = 0; i < kernel->lines->len; i++) {
    const ProfileLine *line = &g_array_index(kernel->lines, ProfileLine, i);
    reader->on_line(&(TandemLineProfile){.kernel = name,
                                         .launches = kernel->launches,
                                         .file = line->place.file,
                                         .line = line->place.line,
                                         .loads = convert_traffic(&line->traffic[PROFILE_LOADS]),
                                         .stores = convert_traffic(&line->traffic[PROFILE_STORES]),
                                         .shared = convert_traffic(&line->traffic[PROFILE_SHARED]),
                                         .branches = line->branches,
                                         .divergent_branches = line->divergent_branches,
                                         .operations = line->operations},
                    reader->data);
  }
}

static void read_profile(const Profile *profile, const GArray *entries,
                         const TandemProfileReader *reader) {
  for (guint i = 0; reader->on_activity && i < entries->len; i++) {
    const TimelineEntry *entry = &g_array_index(entries, TimelineEntry, i);
    reader->on_activity(
        &(TandemActivity){.what = entry->what, .bytes = entry->bytes, .seconds = entry->seconds},
        reader->data);
  }
  const GPtrArray *kernels =
      profile->measuring.profiler ? profiler_kernels(profile->measuring.profiler) : NULL;
  for (guint i = 0; reader->on_line && kernels && i < kernels->len; i++)
    read_kernel(kernels->pdata[i], reader);
}

static void end_profile(TandemInterpreter *interpreter, const TandemProfileReader *reader) {
  Session *session = interpreter->session;
  Profile profile = interpreter->profile;
  if (!profile.measuring.timeline || call_status(session) == TANDEM_FATAL)
    return;
  interpreter->profile = (Profile){0};
  commands_note_profiling(session, FALSE);
  const GArray *entries = profile_end(session, &profile, reader != NULL);
  if (reader)
    read_profile(&profile, entries, reader);
  profile_free(session, &profile);
}

void interpreter_drop_profile(TandemInterpreter *interpreter) { end_profile(interpreter, NULL); }

const TandemResult *tandem_end_profile(TandemInterpreter *interpreter,
                                       const TandemProfileReader *reader) {
  if (!call_begin(interpreter->session))
    return tandem_result(interpreter);
  run_finish(interpreter->session, NULL);
  end_profile(interpreter, reader);
  return call_end(interpreter->session);
}
