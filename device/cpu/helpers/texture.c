// Samples textures by the rules of the CUDA programming guide's appendix on texture fetching. Each
// step is a simple loop over the lanes of a gang, for the compiler to vectorise. The steps are
// inlined into one copy for each gang size and instruction set.
#include "device/cpu/helpers/helpers.h"
#include "device/cpu/helpers/image.h"
#include "device/cpu/worker.h"
#include "device/simt/address.h"
#include "device/simt/texture_fetch.h"

#include <math.h>

#pragma clang fp contract(off)
#define STEP static inline __attribute__((always_inline))
#define EACH_LANE(lane) for (unsigned lane = 0; lane < sampler->lanes; lane++)

enum { WEIGHT_STEPS = 256 }; // Filter weights have eight fractional bits.
static const float FARTHEST = 0x1p31F - 256;
// A byte offset that stays negative whatever others are added to it.
static const gint64 BORDER = G_MININT64 / 4;

// For one axis, the two texels that each coordinate lies between, and the weight of the second.
typedef struct {
  gint64 offsets[2][SIMT_WARP_SIZE];
  float weights[SIMT_WARP_SIZE];
} Span;

typedef struct {
  const CpuImage *image;
  unsigned shape, lanes, axes;
  gboolean blends;
  gboolean has_border; // Some offset is BORDER.
  gsize channel_bytes;
  Span *spans;
} Sampler;

STEP void to_offsets(Sampler *sampler, unsigned axis, const gint32 *indices, unsigned side) {
  const CpuImage *image = sampler->image;
  gint64 *offsets = sampler->spans[axis].offsets[side];
  guint32 size = image->size[axis], is_outside = FALSE;
  guint32 rows = axis == 2 ? image->size[1] : 1;
  guint32 stride = axis ? image->pitch : image->channels * sampler->channel_bytes;
  EACH_LANE (lane) {
    guint32 index = indices[lane] + side;
    is_outside |= index >= size;
    offsets[lane] = (gint64)((guint64)(index * rows) * stride);
  }
  if (!is_outside)
    return;
  gboolean is_cube = (sampler->shape & CPU_IMAGE_CUBE) != 0;
  gboolean is_normalized = !(sampler->shape & CPU_IMAGE_INDEXED) &&
                           image->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES;
  CUaddress_mode mode = is_cube ? CU_TR_ADDRESS_MODE_CLAMP : image->sampling.addressMode[axis];
  EACH_LANE (lane) {
    gint64 index = cpu_image_confine((gint64)indices[lane] + side, size, mode, is_normalized);
    offsets[lane] = index == CPU_IMAGE_OUTSIDE ? BORDER : index * rows * stride;
    sampler->has_border |= index == CPU_IMAGE_OUTSIDE;
  }
}

// A blend's coordinate is moved back by half a texel, and its weight rounded away from zero.
STEP void find_span(Sampler *sampler, unsigned axis, const SimtLanes *places) {
  const CpuImage *image = sampler->image;
  if (sampler->shape & CPU_IMAGE_INDEXED) {
    to_offsets(sampler, axis, places->integers, 0);
    return;
  }
  gboolean is_normalized =
      !(sampler->shape & CPU_IMAGE_CUBE) && image->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES;
  float scale = is_normalized ? (float)image->size[axis] : 1;
  gint32 indices[SIMT_WARP_SIZE];
  float scaled[SIMT_WARP_SIZE];
  EACH_LANE (lane) {
    float place = places->reals[lane] * scale;
    place = isnan(place) ? 0 : place;
    place = place > FARTHEST ? FARTHEST : place;
    scaled[lane] = place = place < -FARTHEST ? -FARTHEST : place;
    indices[lane] = (gint32)floorf(place);
  }
  if (sampler->blends) {
    EACH_LANE (lane) {
      float steps = (scaled[lane] - (float)indices[lane]) * WEIGHT_STEPS;
      gint32 whole = (gint32)steps;
      float rest = steps - (float)whole;
      whole += (rest > 0.5F || (rest == 0.5F && scaled[lane] >= 0.5F)) - WEIGHT_STEPS / 2;
      indices[lane] -= whole < 0;
      sampler->spans[axis].weights[lane] = (float)(whole & (WEIGHT_STEPS - 1)) / WEIGHT_STEPS;
    }
    to_offsets(sampler, axis, indices, 1);
  }
  to_offsets(sampler, axis, indices, 0);
}

// Turns a direction into coordinates on a face of the cube, and returns the face.
static int project(const CpuImage *image, SimtLanes *places, unsigned lane) {
  double place[] = {places[0].reals[lane], places[1].reals[lane], places[2].reals[lane]};
  double x = place[0], y = place[1], z = place[2];
  int axis = fabs(x) > fabs(y) && fabs(x) > fabs(z) ? 0 : fabs(y) > fabs(z) ? 1 : 2;
  int face = 2 * axis + (place[axis] < 0);
  double major = fabs(place[axis]);
  const double across[] = {-z, z, x, x, x, -x}, down[] = {-y, -y, z, -z, -y, -y};
  places[0].reals[lane] = (float)((across[face] / major + 1) / 2 * image->size[0]);
  places[1].reals[lane] = (float)((down[face] / major + 1) / 2 * image->size[1]);
  return face;
}

// Layers and cube faces are the third dimension.
STEP void find_planes(const Sampler *sampler, SimtLanes *operands) {
  const CpuImage *image = sampler->image;
  gboolean is_cube = (sampler->shape & CPU_IMAGE_CUBE) != 0;
  gint64 faces = is_cube ? CPU_CUBE_FACES : 1, last = MAX(image->size[2] / faces, 1) - 1;
  EACH_LANE (lane) {
    gint64 layer =
        sampler->shape & CPU_IMAGE_LAYERED ? operands[SIMT_FETCH_LAYER].integers[lane] : 0;
    gint64 plane = CLAMP(layer, 0, last) * faces + (is_cube ? project(image, operands, lane) : 0);
    sampler->spans[2].offsets[0][lane] = plane * image->size[1] * image->pitch;
  }
}

static float from_srgb(float value) {
  return value <= 0.04045F ? value / 12.92F : powf((value + 0.055F) / 1.055F, 2.4F);
}

STEP void decode(const Sampler *sampler, unsigned channel, SimtLanes *texels) {
  const CpuImage *image = sampler->image;
  if (image->format == CU_AD_FORMAT_HALF) {
    EACH_LANE (lane)
      texels->reals[lane] = __builtin_bit_cast(_Float16, (guint16)texels->bits[lane]);
    return;
  }
  gboolean is_signed = image->format >= CU_AD_FORMAT_SIGNED_INT8;
  int most = (1 << (8 * sampler->channel_bytes - is_signed)) - 1;
  EACH_LANE (lane)
    texels->integers[lane] -= texels->integers[lane] > most ? 2 * (most + 1) : 0;
  if (image->sampling.flags & CU_TRSF_READ_AS_INTEGER)
    return;
  EACH_LANE (lane)
    texels->reals[lane] = (float)MAX(texels->integers[lane], -most) / (float)most;
  if (image->sampling.flags & CU_TRSF_SRGB && most == G_MAXUINT8 && channel < 3)
    EACH_LANE (lane)
      texels->reals[lane] = from_srgb(texels->reals[lane]);
}

// Bit i of the corner chooses the side along axis i.
STEP void read_corner(const Sampler *sampler, unsigned channel, unsigned corner,
                      SimtLanes *restrict texels) {
  const CpuImage *image = sampler->image;
  const char *start = cpu_backing(image->address + channel * sampler->channel_bytes);
  gint64 sums[SIMT_WARP_SIZE], offsets[SIMT_WARP_SIZE];
  EACH_LANE (lane)
    sums[lane] = sampler->spans[0].offsets[corner & 1][lane];
  for (unsigned axis = 1; axis < 3; axis++)
    if (axis < sampler->axes ||
        (axis == 2 && sampler->shape & (CPU_IMAGE_LAYERED | CPU_IMAGE_CUBE)))
      EACH_LANE (lane)
        sums[lane] += sampler->spans[axis].offsets[corner >> axis & 1][lane];
  EACH_LANE (lane)
    offsets[lane] = sums[lane] < 0 ? 0 : sums[lane];
  if (sampler->channel_bytes == 4)
    EACH_LANE (lane)
      texels->bits[lane] = *(const guint32 *)(start + offsets[lane]);
  else if (sampler->channel_bytes == 2)
    EACH_LANE (lane)
      texels->bits[lane] = *(const guint16 *)(start + offsets[lane]);
  else
    EACH_LANE (lane)
      texels->bits[lane] = *(const guint8 *)(start + offsets[lane]);
  if (sampler->channel_bytes < 4)
    decode(sampler, channel, texels);
  if (sampler->has_border)
    EACH_LANE (lane)
      if (sums[lane] < 0)
        texels->reals[lane] = image->sampling.borderColor[channel];
}

// A texel with no weight is left out, so that it can be infinite or NaN.
STEP void blend(const Sampler *sampler, unsigned channel, SimtLanes *restrict sums) {
  EACH_LANE (lane)
    sums->reals[lane] = -0.0F;
  for (unsigned corner = 0; corner < 1U << sampler->axes; corner++) {
    SimtLanes texels;
    float weights[SIMT_WARP_SIZE];
    read_corner(sampler, channel, corner, &texels);
    EACH_LANE (lane)
      weights[lane] = 1;
    for (unsigned axis = 0; axis < sampler->axes; axis++)
      EACH_LANE (lane) {
        float second = sampler->spans[axis].weights[lane];
        weights[lane] *= corner >> axis & 1 ? second : 1 - second;
      }
    EACH_LANE (lane)
      sums->reals[lane] += weights[lane] != 0 ? weights[lane] * texels.reals[lane] : -0.0F;
  }
}

// The common case of words from a line or a plane of under 2 GiB, with no filter, and with every
// coordinate inside. Returns FALSE if this is not that case.
STEP gboolean read_inside(const Sampler *sampler, unsigned wanted, SimtFetch *restrict fetch) {
  const CpuImage *image = sampler->image;
  guint32 offsets[SIMT_WARP_SIZE] = {0}, is_outside = FALSE;
  if (sampler->blends || sampler->channel_bytes != 4 || sampler->axes > 2 ||
      sampler->shape & (CPU_IMAGE_LAYERED | CPU_IMAGE_CUBE) || wanted >> image->channels ||
      (guint64)image->size[0] * MAX(image->size[1], 1) * image->channels >= 1U << 29 ||
      (guint64)image->pitch * image->size[1] >= 1U << 31)
    return FALSE;
  for (unsigned axis = 0; axis < MAX(sampler->axes, 1); axis++) {
    const SimtLanes *places = &fetch->operands[SIMT_FETCH_X + axis];
    guint32 size = image->size[axis], stride = axis ? image->pitch : image->channels * 4;
    float scale = image->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES ? (float)size : 1;
    SimtLanes indices;
    if (sampler->shape & CPU_IMAGE_INDEXED)
      EACH_LANE (lane)
        indices.bits[lane] = places->bits[lane];
    else
      EACH_LANE (lane) {
        float place = places->reals[lane] * scale;
        indices.integers[lane] = (gint32)(place >= 0 && place < FARTHEST ? place : -1);
      }
    EACH_LANE (lane) {
      is_outside |= indices.bits[lane] >= size;
      offsets[lane] += indices.bits[lane] * stride;
    }
  }
  SIMT_EACH_BIT (channel, is_outside ? 0 : wanted) {
    const char *start = cpu_backing(image->address + channel * sizeof(guint32));
    EACH_LANE (lane)
      fetch->results[channel].bits[lane] = *(const guint32 *)(start + offsets[lane]);
  }
  return !is_outside;
}

STEP void sample(const CpuImage *image, unsigned shape, unsigned wanted, unsigned lanes,
                 SimtFetch *fetch) {
  Span spans[3];
  gboolean gathers = (shape & CPU_IMAGE_GATHER) != 0;
  Sampler sampler = {.image = image,
                     .shape = shape,
                     .lanes = lanes,
                     .axes = shape & CPU_IMAGE_CUBE ? 2 : shape & CPU_IMAGE_AXES,
                     .blends = gathers || (!(shape & CPU_IMAGE_INDEXED) &&
                                           image->sampling.filterMode == CU_TR_FILTER_MODE_LINEAR),
                     .channel_bytes = image->channel_bytes,
                     .spans = spans};
  if (read_inside(&sampler, wanted, fetch))
    return;
  if (shape & (CPU_IMAGE_LAYERED | CPU_IMAGE_CUBE))
    find_planes(&sampler, fetch->operands);
  for (unsigned axis = 0; axis < MAX(sampler.axes, 1); axis++)
    find_span(&sampler, axis, &fetch->operands[SIMT_FETCH_X + axis]);
  // A gather's four texels go anticlockwise from the lower left.
  static const unsigned gathered[SIMT_FETCH_RESULTS] = {2, 3, 1, 0};
  SIMT_EACH_BIT (result, wanted) {
    unsigned channel = gathers ? shape / CPU_IMAGE_GATHERED_CHANNEL : result;
    if (channel >= image->channels)
      memset(&fetch->results[result], 0, lanes * sizeof(guint32));
    else if (sampler.blends && !gathers)
      blend(&sampler, channel, &fetch->results[result]);
    else
      read_corner(&sampler, channel, gathers ? gathered[result] : 0, &fetch->results[result]);
  }
}

static void sample_one(const CpuImage *image, unsigned shape, unsigned wanted, SimtFetch *fetch) {
  sample(image, shape, wanted, 1, fetch);
}

__attribute__((target("avx2,f16c"))) static void
sample_with_avx2(const CpuImage *image, unsigned shape, unsigned wanted, SimtFetch *fetch) {
  sample(image, shape, wanted, SIMT_WARP_SIZE, fetch);
}

static void sample_warp(const CpuImage *image, unsigned shape, unsigned wanted, SimtFetch *fetch) {
  if (__builtin_cpu_supports("avx2"))
    sample_with_avx2(image, shape, wanted, fetch);
  else
    sample(image, shape, wanted, SIMT_WARP_SIZE, fetch);
}

// Samples one level for one lane. The results are in the first lane of `one`.
static void sample_level(const CpuImage *image, unsigned level, unsigned shape, unsigned wanted,
                         const SimtFetch *fetch, unsigned lane, SimtFetch *one) {
  CpuImage reduced = *image;
  level %= CPU_MOST_LEVELS;
  reduced.address = image->levels[level];
  for (unsigned axis = 0; axis < (shape & CPU_IMAGE_CUBE ? 2 : shape & CPU_IMAGE_AXES); axis++)
    reduced.size[axis] = MAX(image->size[axis] >> level, 1);
  reduced.pitch = image->channel_bytes * image->channels * reduced.size[0];
  for (unsigned i = 0; i < SIMT_FETCH_OPERANDS; i++)
    one->operands[i].bits[0] = fetch->operands[i].bits[lane];
  sample_one(&reduced, shape, wanted, one);
}

static void sample_mipmap(const CpuImage *image, unsigned shape, unsigned wanted, SimtFetch *fetch,
                          unsigned lane) {
  const CUDA_TEXTURE_DESC *sampling = &image->sampling;
  float level = shape & CPU_IMAGE_HAS_LEVEL ? fetch->operands[SIMT_FETCH_LEVEL].reals[lane] : 0;
  level = fminf(fmaxf(level + sampling->mipmapLevelBias, sampling->minMipmapLevelClamp),
                sampling->maxMipmapLevelClamp);
  level = fminf(fmaxf(level, 0), (float)image->last_level);
  gboolean blends =
      sampling->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR && cpu_image_gives_floats(image);
  level = blends ? roundf(level * WEIGHT_STEPS) / WEIGHT_STEPS : roundf(level);
  SimtFetch one;
  sample_level(image, (unsigned)level, shape, wanted, fetch, lane, &one);
  SIMT_EACH_BIT (result, wanted)
    fetch->results[result].bits[lane] = one.results[result].bits[0];
  float weight = level - floorf(level);
  if (weight == 0)
    return;
  sample_level(image, (unsigned)level + 1, shape, wanted, fetch, lane, &one);
  SIMT_EACH_BIT (result, wanted) {
    float *texel = &fetch->results[result].reals[lane];
    *texel = (1 - weight) * *texel + weight * one.results[result].reals[0];
  }
}

void cpu_texture_fetch_lanes(guint64 context, guint64 texture, unsigned shape, unsigned wanted,
                             unsigned lanes, SimtFetch *fetch) {
  const CpuImage *image = cpu_image_find(context, texture);
  if (image->last_level) {
    for (unsigned lane = 0; lane < lanes; lane++)
      sample_mipmap(image, shape, wanted, fetch, lane);
    return;
  }
  for (unsigned i = 0; lanes > 1 && lanes < SIMT_WARP_SIZE && i < SIMT_FETCH_LEVEL; i++)
    memset(&fetch->operands[i].bits[lanes], 0, (SIMT_WARP_SIZE - lanes) * sizeof(guint32));
  (lanes > 1 ? sample_warp : sample_one)(image, shape, wanted, fetch);
}

uint32_t cpu_texture_fetch(uint64_t context, uint64_t texture, unsigned shape, unsigned result,
                           uint32_t x, uint32_t y, uint32_t z, uint32_t layer, uint32_t level) {
  SimtFetch fetch;
  const uint32_t operands[SIMT_FETCH_OPERANDS] = {x, y, z, layer, level};
  for (unsigned i = 0; i < SIMT_FETCH_OPERANDS; i++)
    fetch.operands[i].bits[0] = operands[i];
  cpu_texture_fetch_lanes(context, texture, shape, 1U << result, 1, &fetch);
  return fetch.results[result].bits[0];
}

// The level of detail at which the gradient is one texel long.
float cpu_texture_level(uint64_t context, uint64_t texture, unsigned shape, float x, float y,
                        float z) {
  const CpuImage *image = cpu_image_find(context, texture);
  if (shape & CPU_IMAGE_CUBE && image->last_level)
    cpu_worker_fail((CpuWorker *)context, CUDA_ERROR_NOT_SUPPORTED,
                    "the CPU device does not support gradients for a mipmapped cubemap");
  return log2f(hypotf(hypotf(x * (float)image->size[0], y * (float)image->size[1]),
                      z * (float)image->size[2]));
}
