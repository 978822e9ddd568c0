// This header exists for programs that include it. The prelude already declares its contents.
#pragma once
