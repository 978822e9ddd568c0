// Carries out --jupyter-kernel and --jupyter-install by executing tandem-kernel, the Jupyter
// kernel's server, in place of this process. words is this program's argv, which the server uses as
// the command for its runner. The functions return an exit status only if the exec fails.
#pragma once

int jupyter_server_start(const char *connection_file, char **words);
// prefix is NULL to install the kernel for the current user.
int jupyter_server_install(const char *prefix, char **words);
