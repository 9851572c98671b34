/* Linked into the static program by scripts/dist, and into no other build.
 *
 * Even a static glibc follows the host's /etc/nsswitch.conf, and loads the plug-ins that are named
 * there. They are built for the host's own glibc, and can crash a program that has another version.
 * This file limits every look-up to the sources that are built in.
 */

#include <nss.h>

__attribute__((constructor)) static void use_built_in_sources(void) {
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
}
