/** The kinds of picture that browsers show and models read. */
export const PHOTO_TYPES = ["image/jpeg", "image/png", "image/webp", "image/gif"];

export function isPhoto({ mediaType }: { mediaType: string }): boolean {
  return PHOTO_TYPES.includes(mediaType);
}
