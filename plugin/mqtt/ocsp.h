/* The OCSP answer that a server staples to its certificate. */
#ifndef HOLDFAST_MQTT_OCSP_H
#define HOLDFAST_MQTT_OCSP_H

#include <openssl/ssl.h>

/* For the status callback. NULL if a current answer, signed for the certificate's authority, says
 * that it is good; otherwise a static phrase. */
const char *hf_ocsp_fault(SSL *ssl);

#endif
