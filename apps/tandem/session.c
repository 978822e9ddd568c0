#include "apps/tandem/session.h"

gboolean session_record(Session *session, const TandemResult *result) {
  if (result->has_exit_status)
    session->status.main_status = result->exit_status;
  else
    session->status.has_failed |= result->status == TANDEM_FAILED;
  session->has_exited |= result->status == TANDEM_EXITED;
  session->is_over |= result->status >= TANDEM_EXITED;
  return result->status == TANDEM_OK;
}
