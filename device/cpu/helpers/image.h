// A texture or surface object. It lies in device memory, and holds device addresses only, so a
// kernel that overwrites one can harm nothing but its own results.
#pragma once
#include "cuda/tandem/driver_api_types.h"

#include <glib.h>

#define CPU_IMAGE_MAGIC 0x6567616d69555043U
enum { CPU_CUBE_FACES = 6, CPU_LARGEST_ELEMENT = 16 };

typedef struct {
  guint64 magic, address;
  CUarray_format format;
  guint32 channels;
  guint32 size[3]; // In elements. Layers and faces count as the third.
  guint32 pitch;
  CUDA_TEXTURE_DESC sampling;
  // Where loads and stores outside a surface go, if they are not to fault.
  _Alignas(CPU_LARGEST_ELEMENT) char zeros[CPU_LARGEST_ELEMENT], sink[CPU_LARGEST_ELEMENT];
} CpuImage;

// 0 for a format that the device does not have.
gsize cpu_channel_bytes(CUarray_format format);
gboolean cpu_image_gives_floats(const CpuImage *image);
