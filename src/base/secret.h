/* The last guard against a message that quotes a URL which was given in the wrong place. */
#pragma once

/* Takes the passwords out of the URLs in `text`, in place. */
void secret_strip(char *text);
