/* --share: a TCP port whose clients get the modem's bytes and may write to it, as with an Ethernet
 * modem. It never blocks: a client that falls a socket buffer behind is closed. For one thread. */
#ifndef HOLDFAST_NCD_SHARE_H
#define HOLDFAST_NCD_SHARE_H

#include "device.h"

#define HF_NCD_SHARE_CLIENTS 8
#define HF_NCD_SHARE_WATCHES (1 + HF_NCD_SHARE_CLIENTS)

/* What is not open is -1. */
struct hf_ncd_share {
    int listener;
    int clients[HF_NCD_SHARE_CLIENTS];
    struct hf_log_ration arrivals, complaints;
};

/* Without a port it does nothing. Call fini whatever it returns. */
enum hf_status hf_ncd_share_init(struct hf_ncd_share *share, const struct hf_ncd_endpoint *endpoint,
                                 struct hf_error *err);
void hf_ncd_share_fini(struct hf_ncd_share *share);

void hf_ncd_share_prepare(const struct hf_ncd_share *share, const struct hf_ncd_device *device,
                          struct pollfd watches[HF_NCD_SHARE_WATCHES]);
void hf_ncd_share_serve(struct hf_ncd_share *share, struct hf_ncd_device *device,
                        const struct pollfd watches[HF_NCD_SHARE_WATCHES]);
void hf_ncd_share_send(struct hf_ncd_share *share, struct hf_bytes bytes);

#endif
