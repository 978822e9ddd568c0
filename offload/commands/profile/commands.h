// %profile, which times launches and copies and counts what each source line of a kernel costs, and
// %estimate, which gives each kernel's time on a card.
#pragma once
#include "offload/commands/common/command.h"
#include "offload/commands/profile/measuring.h"

extern const CommandType profile_commands[];

typedef struct {
  Measuring measuring;
  const Card *card; // The one that times are estimated for.
} Profile;

// Between these, what the session's device does is measured. The device must be idle at the end.
Profile profile_begin(Session *session);
// Returns the TimelineEntries, which last until profile_free.
const GArray *profile_end(Session *session, const Profile *profile, gboolean shows);
void profile_free(Session *session, const Profile *profile);
